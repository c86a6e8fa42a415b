#include "viewer/gtk/syntax.h"

#include "viewer/gtk/desktop.h"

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
  gtk_source_buffer_set_style_scheme (buffer,
                                      gtk_source_style_scheme_manager_get_scheme (
                                          gtk_source_style_scheme_manager_get_default (),
                                          anf_desktop_is_dark () ? "Adwaita-dark" : "Adwaita"));
}

GtkSourceBuffer *
anf_syntax_new_buffer (void)
{
  GtkSourceBuffer *buffer;

  anf_syntax_init ();
  buffer = g_object_new (GTK_SOURCE_TYPE_BUFFER, "enable-undo", FALSE,
                         "highlight-matching-brackets", FALSE, NULL);
  follow_style (buffer);
  anf_desktop_watch_style (G_CALLBACK (follow_style), buffer);
  return buffer;
}
