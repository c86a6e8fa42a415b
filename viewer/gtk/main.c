/* irview-gtk DUMP...: the window, which `irview` starts. */
#include "core/text.h"
#include "viewer/gtk/window.h"

#include <locale.h>

#define EXIT_BAD_INPUT 2

static void
on_activate (GtkApplication *application, GPtrArray *dumps)
{
  for (guint i = 0; i < dumps->len; i++)
    gtk_window_present (GTK_WINDOW (anf_window_new (application, dumps->pdata[i])));
}

static void
quit (GSimpleAction *action, GVariant *parameter, gpointer application)
{
  while (gtk_application_get_windows (application) != NULL)
    gtk_window_destroy (gtk_application_get_windows (application)->data);
}

static int
run (GPtrArray *dumps)
{
  static const GActionEntry actions[] = { { "quit", quit } };
  g_autoptr (AdwApplication) application =
      adw_application_new ("org.anfora.Irview", G_APPLICATION_NON_UNIQUE);

  g_action_map_add_action_entries (G_ACTION_MAP (application), actions, G_N_ELEMENTS (actions),
                                   application);
  gtk_application_set_accels_for_action (GTK_APPLICATION (application), "app.quit",
                                         (const char *[]){ "<Control>q", NULL });
  g_signal_connect (application, "activate", G_CALLBACK (on_activate), dumps);
  return g_application_run (G_APPLICATION (application), 0, NULL);
}

static gboolean
has_session_bus (void)
{
  const char *runtime = g_getenv ("XDG_RUNTIME_DIR");
  g_autofree char *socket = runtime != NULL ? g_build_filename (runtime, "bus", NULL) : NULL;

  return g_getenv ("DBUS_SESSION_BUS_ADDRESS") != NULL
         || (socket != NULL && g_file_test (socket, G_FILE_TEST_EXISTS));
}

static int
refuse (const char *reason)
{
  g_autofree char *printable = anf_text_printable (reason);

  fprintf (stderr, "irview: %s\n", printable);
  return EXIT_BAD_INPUT;
}

int
main (int argc, char **argv)
{
  g_autoptr (GPtrArray) dumps = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_dump_unref);
  g_autoptr (GError) error = NULL;

  setlocale (LC_ALL, "");
  g_set_prgname ("irview");
  for (int i = 1; i < MAX (argc, 2); i++)
    {
      AnfDump *dump = anf_dump_open (i < argc ? argv[i] : "ir", &error);

      if (dump == NULL)
        return refuse (error->message);
      g_ptr_array_add (dumps, dump);
    }

  /* GTK warns when it looks for the accessibility bus and there is no session bus to ask. */
  if (!has_session_bus ())
    g_setenv ("GTK_A11Y", "none", FALSE);
  if (!gtk_init_check ())
    return refuse ("cannot open the display; 'irview ls' and 'irview render' need none");
  return run (dumps);
}
