/* Users' text in labels: never markup, never more than wraps at ease. */
#pragma once

#include <gtk/gtk.h>

/* Shows at most @most characters. Hides @label if @text is NULL. */
void anf_label_set_users_text (GtkLabel *label, const char *text, guint most);

/* A label for such text that wraps anywhere. */
GtkWidget *anf_label_new (const char *text, guint most, const char *css_class);

void anf_widget_set_css_class (gpointer widget, const char *css_class, gboolean has_it);
