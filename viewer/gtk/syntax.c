#include "viewer/gtk/syntax.h"

#include <adwaita.h>

void
anf_syntax_init (void)
{
  static gboolean is_done;

  if (is_done)
    return;
  is_done = TRUE;
  gtk_source_init ();
  gtk_source_language_manager_append_search_path (gtk_source_language_manager_get_default (),
                                                  "resource:///org/anfora/Irview/languages");
}

static void
follow_style (GtkSourceBuffer *buffer)
{
  gtk_source_buffer_set_style_scheme (
      buffer, gtk_source_style_scheme_manager_get_scheme (
                  gtk_source_style_scheme_manager_get_default (),
                  adw_style_manager_get_dark (adw_style_manager_get_default ()) ? "Adwaita-dark"
                                                                                : "Adwaita"));
}

GtkSourceBuffer *
anf_syntax_new_buffer (void)
{
  GtkSourceBuffer *buffer;

  anf_syntax_init ();
  buffer = g_object_new (GTK_SOURCE_TYPE_BUFFER, "enable-undo", FALSE,
                         "highlight-matching-brackets", FALSE, NULL);
  follow_style (buffer);
  g_signal_connect_object (adw_style_manager_get_default (), "notify::dark",
                           G_CALLBACK (follow_style), buffer, G_CONNECT_SWAPPED);
  return buffer;
}
