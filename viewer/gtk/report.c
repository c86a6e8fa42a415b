#include "viewer/gtk/report.h"

#include "core/text.h"
#include "viewer/gtk/labels.h"

#define LONGEST_HEADLINE 300
#define LONGEST_FACT 4000
#define TALLEST_FACTS 240

struct _AnfReport
{
  AdwBin parent;
  GtkImage *icon;
  GtkLabel *headline;
  GtkWidget *go_button;
  GtkScrolledWindow *scroller;

  GtkGrid *facts;
  int n_facts;
  GString *text; /* all that it says, to be copied */
};

G_DEFINE_FINAL_TYPE (AnfReport, anf_report, ADW_TYPE_BIN)

/* @tone is a style class. */
static void
set_headline (AnfReport *self, const char *icon, const char *tone, const char *headline)
{
  gtk_image_set_from_icon_name (self->icon, icon);
  gtk_widget_set_css_classes (gtk_widget_get_parent (GTK_WIDGET (self->icon)),
                              (const char *[]){ tone, "headline", NULL });
  anf_label_set_users_text (self->headline, headline, LONGEST_HEADLINE);
  g_string_printf (self->text, "%s\n", headline);
}

/* With no @key, it is a sentence. */
static void
add_fact (AnfReport *self, const char *key, const char *text)
{
  gboolean has_key = key != NULL && *key != '\0';
  GtkWidget *label = anf_label_new (text, LONGEST_FACT, has_key ? "text" : "sentence");

  g_object_set (label, "selectable", TRUE, "hexpand", TRUE, "max-width-chars", -1, NULL);
  if (has_key)
    {
      GtkWidget *key_label = anf_label_new (key, LONGEST_HEADLINE, "key");

      gtk_label_set_wrap (GTK_LABEL (key_label), FALSE);
      gtk_grid_attach (self->facts, key_label, 0, self->n_facts, 1, 1);
      g_string_append_printf (self->text, "%s: ", key);
    }
  gtk_grid_attach (self->facts, label, has_key, self->n_facts++, has_key ? 1 : 2, 1);
  g_string_append_printf (self->text, "%s\n", text);
}

static void
show_finding (AnfReport *self, const AnfFinding *finding)
{
  g_auto (GStrv) facts = anf_finding_list_facts (finding);

  set_headline (self, "dialog-error-symbolic", "error", finding->headline);
  for (guint i = 0; facts[i] != NULL; i += 2)
    add_fact (self, facts[i], facts[i + 1]);
  if (finding->kind == ANF_FINDING_ENDLESS)
    add_fact (self, NULL, "In this window, the limits are in the menu beside Bisect.");
}

static void
show_all_clear (AnfReport *self, const AnfOutcome *outcome)
{
  const AnfVerdict *verdict = outcome->verdict;
  g_autoptr (GString) scope = g_string_new (NULL);

  set_headline (self, "emblem-ok-symbolic", "success",
                outcome->errand != ANF_ERRAND_BISECT ? "No node makes a NaN or an infinity"
                : verdict->intended->len > 0         ? "Only quantize changes the result"
                                                     : "No stage changes the result");
  g_string_printf (scope, "Checked %u snapshot%s", verdict->n_checked,
                   anf_plural (verdict->n_checked));
  if (verdict->device != NULL)
    g_string_append_printf (scope, ", and the kernels and the memory plan on %s", verdict->device);
  add_fact (self, NULL, g_string_append_c (scope, '.')->str);
}

static void
add_notes (AnfReport *self, const AnfVerdict *verdict)
{
  for (guint i = 0; i < verdict->intended->len; i++)
    {
      g_autofree char *sentence =
          anf_intended_error_describe (&g_array_index (verdict->intended, AnfIntendedError, i));

      add_fact (self, NULL, sentence);
    }
  for (guint i = 0; i < verdict->notes->len; i++)
    add_fact (self, NULL, verdict->notes->pdata[i]);
}

void
anf_report_show (AnfReport *self, const AnfOutcome *outcome)
{
  const AnfFinding *finding = anf_outcome_get_finding (outcome);

  self->facts = g_object_new (GTK_TYPE_GRID, "column-spacing", 12, "row-spacing", 3, NULL);
  self->n_facts = 0;
  if (finding != NULL)
    show_finding (self, finding);
  else if (outcome->error == NULL)
    show_all_clear (self, outcome);
  else
    {
      set_headline (self, "dialog-warning-symbolic", "warning",
                    outcome->errand == ANF_ERRAND_RUN ? "This stage can’t be run"
                                                      : "This dump can’t be run");
      add_fact (self, NULL, outcome->error->message);
    }
  if (outcome->verdict != NULL)
    add_notes (self, outcome->verdict);
  gtk_scrolled_window_set_child (self->scroller, GTK_WIDGET (self->facts));
  gtk_widget_set_visible (self->go_button, finding != NULL);
}

static void
copy (GtkWidget *widget, const char *action, GVariant *parameter)
{
  g_autofree char *text = g_utf8_make_valid (ANF_REPORT (widget)->text->str, -1);

  gdk_clipboard_set_text (gtk_widget_get_clipboard (widget), text);
}

static GtkSizeRequestMode
get_request_mode (GtkWidget *widget)
{
  return GTK_SIZE_REQUEST_HEIGHT_FOR_WIDTH;
}

/* A scrolled window would ask for the height that the facts have at their narrowest. */
static void
measure (GtkWidget *widget, GtkOrientation orientation, int for_size, int *least, int *natural,
         int *least_baseline, int *natural_baseline)
{
  GtkWidget *box = gtk_widget_get_first_child (widget),
            *facts = (GtkWidget *) ANF_REPORT (widget)->facts;
  int head_height, facts_height;

  gtk_widget_measure (box, orientation, for_size, least, natural, NULL, NULL);
  if (orientation == GTK_ORIENTATION_HORIZONTAL || facts == NULL)
    return;
  gtk_widget_measure (gtk_widget_get_first_child (box), orientation, for_size, NULL, &head_height,
                      NULL, NULL);
  gtk_widget_measure (facts, orientation, for_size, NULL, &facts_height, NULL, NULL);
  *natural = MAX (*least, head_height + MIN (facts_height, TALLEST_FACTS));
}

static void
allocate (GtkWidget *widget, int width, int height, int baseline)
{
  gtk_widget_allocate (gtk_widget_get_first_child (widget), width, height, baseline, NULL);
}

static void
anf_report_finalize (GObject *object)
{
  g_string_free (ANF_REPORT (object)->text, TRUE);
  G_OBJECT_CLASS (anf_report_parent_class)->finalize (object);
}

static void
anf_report_class_init (AnfReportClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->finalize = anf_report_finalize;
  gtk_widget_class_install_action (widget_class, "report.copy", NULL, copy);
  gtk_widget_class_set_css_name (widget_class, "report");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/report.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfReport, icon);
  gtk_widget_class_bind_template_child (widget_class, AnfReport, headline);
  gtk_widget_class_bind_template_child (widget_class, AnfReport, go_button);
  gtk_widget_class_bind_template_child (widget_class, AnfReport, scroller);
}

static void
anf_report_init (AnfReport *self)
{
  self->text = g_string_new (NULL);
  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_widget_set_layout_manager (GTK_WIDGET (self),
                                 gtk_custom_layout_new (get_request_mode, measure, allocate));
}
