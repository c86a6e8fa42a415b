#include "viewer/gtk/labels.h"

#include "core/text.h"

void
anf_label_set_users_text (GtkLabel *label, const char *text, guint most)
{
  g_autofree char *shown = anf_text_abridge (text != NULL ? text : "", most);
  g_autoptr (PangoAttrList) attributes = pango_attr_list_new ();

  /* A hyphen where a name wraps would look like part of it. */
  pango_attr_list_insert (attributes, pango_attr_insert_hyphens_new (FALSE));
  if (gtk_label_get_attributes (label) == NULL)
    gtk_label_set_attributes (label, attributes);
  gtk_label_set_text (label, shown);
  gtk_widget_set_visible (GTK_WIDGET (label), text != NULL);
}

GtkWidget *
anf_label_new (const char *text, guint most, const char *css_class)
{
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "xalign", 0.0, "yalign", 0.0, "wrap", TRUE,
                                   "wrap-mode", PANGO_WRAP_WORD_CHAR, "max-width-chars", 20, NULL);

  anf_label_set_users_text (GTK_LABEL (label), text, most);
  gtk_widget_add_css_class (label, css_class);
  return label;
}

void
anf_widget_set_css_class (gpointer widget, const char *css_class, gboolean has_it)
{
  (has_it ? gtk_widget_add_css_class : gtk_widget_remove_css_class) (widget, css_class);
}
