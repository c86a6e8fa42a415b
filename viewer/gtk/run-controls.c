#include "viewer/gtk/run-controls.h"

#include "viewer/gtk/labels.h"

#include <math.h>

enum
{
  TOLERANCE,
  MOST_TRIPS,
  LOOP_SECONDS,
  SEED,
  N_SETTINGS
};

/* An empty entry stands for the default, which its placeholder gives. */
static const struct
{
  const char *label;
  const char *placeholder;
  double least, most;
  gboolean is_whole;
  const char *advice;
} settings[N_SETTINGS] = {
  [TOLERANCE] = { "Tolerance", "By dtype", 0, G_MAXDOUBLE, FALSE,
                  "The tolerance is a relative error, such as 1e-3." },
  [MOST_TRIPS] = { "Most loop iterations", G_STRINGIFY (ANF_DEFAULT_MOST_TRIPS), 1, 1e18, TRUE,
                   "The most iterations are a whole number, from 1." },
  [LOOP_SECONDS] = { "Most seconds in loops", G_STRINGIFY (ANF_DEFAULT_LOOP_SECONDS), 1e-3, 1e9,
                     FALSE, "The most seconds are a number above 0." },
  [SEED] = { "Seed for random inputs", "As recorded", 0, G_MAXUINT32, TRUE,
             "The seed is a whole number from 0 to 4294967295." },
};

struct _AnfRunControls
{
  AdwBin parent;
  GtkPopover *popover;
  GtkGrid *grid;
  GtkLabel *advice;
  GtkWidget *entries[N_SETTINGS];
};

G_DEFINE_FINAL_TYPE (AnfRunControls, anf_run_controls, ADW_TYPE_BIN)

/* @value is NaN for the default. */
static gboolean
read_setting (AnfRunControls *self, guint i, double *value)
{
  g_autofree char *text =
      g_strstrip (g_strdup (gtk_editable_get_text (GTK_EDITABLE (self->entries[i]))));
  char *end = NULL;

  *value = *text != '\0' ? g_strtod (text, &end) : NAN;
  return end == NULL
         || (*end == '\0' && *value >= settings[i].least && *value <= settings[i].most
             && (!settings[i].is_whole || *value == floor (*value)));
}

/* Marks those that are not valid, and returns the first's entry, or NULL. */
static GtkWidget *
read_settings (AnfRunControls *self, double *values)
{
  guint first_bad = N_SETTINGS;

  for (guint i = 0; i < N_SETTINGS; i++)
    {
      gboolean is_valid = read_setting (self, i, &values[i]);

      anf_widget_set_css_class (self->entries[i], "error", !is_valid);
      if (!is_valid)
        first_bad = MIN (first_bad, i);
    }
  anf_label_set_users_text (self->advice,
                            first_bad < N_SETTINGS ? settings[first_bad].advice : NULL, G_MAXINT);
  return first_bad < N_SETTINGS ? self->entries[first_bad] : NULL;
}

void
anf_run_controls_close_menu (AnfRunControls *self)
{
  gtk_popover_popdown (self->popover);
}

gboolean
anf_run_controls_read (AnfRunControls *self, AnfRunOptions *options)
{
  double values[N_SETTINGS];
  GtkWidget *bad = read_settings (self, values);

  if (bad != NULL)
    {
      gtk_popover_popup (self->popover);
      gtk_widget_grab_focus (bad);
      return FALSE;
    }
  anf_run_controls_close_menu (self);
  *options = (AnfRunOptions) ANF_RUN_OPTIONS_INIT;
  if (!isnan (values[TOLERANCE]))
    options->tolerance = values[TOLERANCE];
  if (!isnan (values[MOST_TRIPS]))
    options->most_trips = (gint64) values[MOST_TRIPS];
  if (!isnan (values[LOOP_SECONDS]))
    options->loop_seconds = values[LOOP_SECONDS];
  if (!isnan (values[SEED]))
    options->inputs = (AnfInputOptions){ .has_seed = TRUE, .seed = (guint32) values[SEED] };
  return TRUE;
}

static void
on_entry_activated (AnfRunControls *self)
{
  anf_run_controls_read (self, &(AnfRunOptions){ 0 });
}

/* Half a number, such as "1e", is no cause for alarm, so typing only takes marks away. */
static void
on_entry_changed (AnfRunControls *self)
{
  if (gtk_widget_get_visible (GTK_WIDGET (self->advice)))
    read_settings (self, (double[N_SETTINGS]){ 0 });
}

static void
anf_run_controls_class_init (AnfRunControlsClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  gtk_widget_class_set_css_name (widget_class, "runcontrols");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/run-controls.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfRunControls, popover);
  gtk_widget_class_bind_template_child (widget_class, AnfRunControls, grid);
  gtk_widget_class_bind_template_child (widget_class, AnfRunControls, advice);
}

static void
anf_run_controls_init (AnfRunControls *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  for (int i = 0; i < N_SETTINGS; i++)
    {
      self->entries[i] = g_object_new (GTK_TYPE_ENTRY, "placeholder-text", settings[i].placeholder,
                                       "width-chars", 11, "max-width-chars", 11, NULL);
      gtk_accessible_update_property (GTK_ACCESSIBLE (self->entries[i]),
                                      GTK_ACCESSIBLE_PROPERTY_LABEL, settings[i].label, -1);
      g_signal_connect_swapped (self->entries[i], "activate", G_CALLBACK (on_entry_activated),
                                self);
      g_signal_connect_swapped (self->entries[i], "changed", G_CALLBACK (on_entry_changed), self);
      gtk_grid_attach (self->grid,
                       g_object_new (GTK_TYPE_LABEL, "label", settings[i].label, "xalign", 0.0,
                                     "hexpand", TRUE, NULL),
                       0, i, 1, 1);
      gtk_grid_attach (self->grid, self->entries[i], 1, i, 1, 1);
    }
}
