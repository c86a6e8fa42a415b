/* irview-gtk [DUMP...]: the window, which `irview` starts. */
#include "core/error.h"
#include "viewer/gtk/window.h"

#include <locale.h>
#include <unistd.h>

#define APPLICATION_ID "org.anfora.Irview"
#define EXIT_BAD_INPUT 2

/* Two dumps are compared in one window. Otherwise each gets its own. */
static void
on_activate (GtkApplication *application, char **paths)
{
  gboolean compares = g_strv_length (paths) == 2;

  /* The focus falls to some label when its widget is hidden. That must not select the label's text,
   * which GTK 4.8 also can't do when nothing had the focus. */
  g_object_set (gtk_settings_get_default (), "gtk-label-select-on-focus", FALSE, NULL);
  gtk_window_set_default_icon_name (APPLICATION_ID);
  for (char **path = paths + compares; *path != NULL; path++)
    {
      AnfWindow *window = anf_window_new (application);

      anf_window_open (window, *path);
      if (compares)
        anf_window_compare_with (window, paths[0]);
      gtk_window_present (GTK_WINDOW (window));
    }
}

static void
quit (GSimpleAction *action, GVariant *parameter, gpointer application)
{
  while (gtk_application_get_windows (application) != NULL)
    gtk_window_destroy (gtk_application_get_windows (application)->data);
}

static int
run (char **paths)
{
  static const GActionEntry actions[] = { { "quit", quit } };
  g_autoptr (AdwApplication) application =
      adw_application_new (APPLICATION_ID, G_APPLICATION_NON_UNIQUE);

  g_action_map_add_action_entries (G_ACTION_MAP (application), actions, G_N_ELEMENTS (actions),
                                   application);
  g_signal_connect (application, "activate", G_CALLBACK (on_activate), paths);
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

/* The display is gone, as in an old ssh session, so irview does what it does without one. */
static int
go_without_display (char **argv)
{
  g_autofree char *self = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *folder = g_path_get_dirname (self != NULL ? self : argv[0]);
  g_autofree char *irview = g_build_filename (folder, "irview", NULL);

  g_unsetenv ("DISPLAY");
  g_unsetenv ("WAYLAND_DISPLAY");
  anf_warn ("cannot open the display");
  execv (irview, argv);
  return EXIT_BAD_INPUT;
}

int
main (int argc, char **argv)
{
  setlocale (LC_ALL, "");
  g_set_prgname ("irview");
  anf_warn_as ("irview");

  /* Without a session bus, as over ssh, GTK warns when it looks for these. */
  if (!has_session_bus ())
    {
      g_setenv ("GTK_A11Y", "none", FALSE);
      g_setenv ("GSETTINGS_BACKEND", "memory", FALSE);
    }
  if (gtk_init_check ())
    return run (argc > 1 ? argv + 1 : (char *[]){ "./ir", NULL });
  return go_without_display (argv);
}
