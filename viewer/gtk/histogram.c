#include "viewer/gtk/histogram.h"

#include <math.h>

#define HEIGHT 48

/* An outlier must show beside a bin of millions. */
#define LOWEST_BAR 2.0

struct _AnfHistogram
{
  GtkWidget parent;
  AnfSummary summary;
};

G_DEFINE_FINAL_TYPE (AnfHistogram, anf_histogram, GTK_TYPE_WIDGET)

static double
edge_of (const AnfSummary *summary, guint bin)
{
  double share = (double) bin / ANF_SUMMARY_BINS;

  return summary->least * (1 - share) + summary->most * share;
}

static void
append_bin (const AnfSummary *summary, guint bin, GString *out)
{
  g_string_append_printf (out, "%" G_GINT64_FORMAT " from %.4g to %.4g", summary->bins[bin],
                          edge_of (summary, bin), edge_of (summary, bin + 1));
}

static gboolean
anf_histogram_query_tooltip (GtkWidget *widget, int x, int y, gboolean from_keyboard,
                             GtkTooltip *tooltip)
{
  g_autoptr (GString) text = g_string_new (NULL);
  int bin = x * ANF_SUMMARY_BINS / MAX (gtk_widget_get_width (widget), 1);

  append_bin (&ANF_HISTOGRAM (widget)->summary, CLAMP (bin, 0, ANF_SUMMARY_BINS - 1), text);
  gtk_tooltip_set_text (tooltip, text->str);
  return TRUE;
}

static void
anf_histogram_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  const AnfSummary *summary = &ANF_HISTOGRAM (widget)->summary;
  double pitch = (double) gtk_widget_get_width (widget) / ANF_SUMMARY_BINS;
  int height = gtk_widget_get_height (widget);
  gint64 fullest = 1;
  GdkRGBA color;

  gtk_style_context_get_color (gtk_widget_get_style_context (widget), &color);
  for (guint i = 0; i < ANF_SUMMARY_BINS; i++)
    fullest = MAX (fullest, summary->bins[i]);
  for (guint i = 0; i < ANF_SUMMARY_BINS; i++)
    {
      double left = round (i * pitch), right = round ((i + 1) * pitch) - 1;
      double bar = MAX (round ((double) height * summary->bins[i] / fullest), LOWEST_BAR);

      if (summary->bins[i] > 0)
        gtk_snapshot_append_color (snapshot, &color,
                                   &GRAPHENE_RECT_INIT (left, height - bar, right - left, bar));
    }
}

GtkWidget *
anf_histogram_new (const AnfSummary *summary)
{
  AnfHistogram *self =
      g_object_new (ANF_TYPE_HISTOGRAM, "height-request", HEIGHT, "has-tooltip", TRUE, NULL);
  g_autoptr (GString) bins = g_string_new (NULL);

  self->summary = *summary;
  for (guint i = 0; i < ANF_SUMMARY_BINS; i++)
    if (summary->bins[i] > 0)
      append_bin (summary, i, g_string_append (bins, bins->len > 0 ? ", " : ""));
  gtk_accessible_update_property (GTK_ACCESSIBLE (self), GTK_ACCESSIBLE_PROPERTY_LABEL, "Histogram",
                                  GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, bins->str, -1);
  return GTK_WIDGET (self);
}

static void
anf_histogram_class_init (AnfHistogramClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  widget_class->snapshot = anf_histogram_snapshot;
  widget_class->query_tooltip = anf_histogram_query_tooltip;
  gtk_widget_class_set_css_name (widget_class, "histogram");
  gtk_widget_class_set_accessible_role (widget_class, GTK_ACCESSIBLE_ROLE_IMG);
}

static void
anf_histogram_init (AnfHistogram *self)
{
}
