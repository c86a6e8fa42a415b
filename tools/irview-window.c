/* irview [DUMP...]: starts the window, a program of its own so that this one needs no GTK. */
#include "core/error.h"
#include "core/file.h"
#include "dump/folder.h"
#include "tools/command.h"

#include <stdio.h>
#include <unistd.h>

#define WINDOW_PROGRAM "irview-gtk"

extern const AnfCommand anf_command_ls;

static gboolean
is_set (const char *variable)
{
  return g_getenv (variable) != NULL && *g_getenv (variable) != '\0';
}

static AnfExit
list_instead (char **dumps, GError **error)
{
  AnfExit status = ANF_EXIT_OK;

  for (guint i = 0; dumps[i] != NULL && *error == NULL; i++)
    {
      AnfExit listed;

      if (dumps[1] != NULL)
        anf_command_print ("%s%s:\n", i > 0 ? "\n" : "", dumps[i]);
      listed = anf_command_ls.run (dumps + i, error);
      status = MAX (status, listed);
    }
  fflush (stdout);
  anf_warn ("there is no display for the window; 'irview render %s:ROW -o graph.png' draws a stage",
            dumps[0]);
  return status;
}

/* Returns only if it fails. */
static gboolean
start_window (char **dumps, GError **error)
{
  g_autofree char *self = g_file_read_link ("/proc/self/exe", error);
  g_autofree char *folder = self != NULL ? g_path_get_dirname (self) : NULL;
  g_autofree char *program =
      folder != NULL ? g_build_filename (folder, WINDOW_PROGRAM, NULL) : NULL;
  g_autoptr (GStrvBuilder) words = g_strv_builder_new ();
  g_auto (GStrv) argv = NULL;

  if (program == NULL)
    return FALSE;
  if (!g_file_test (program, G_FILE_TEST_EXISTS))
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "the window, %s, was not built. Install libgtk-4-dev, libadwaita-1-dev and "
                     "libgtksourceview-5-dev and build again with -Dgtk=enabled, or use 'irview "
                     "ls' and 'irview render'",
                     program);
  g_strv_builder_add (words, program);
  g_strv_builder_addv (words, (const char **) dumps);
  argv = g_strv_builder_end (words);
  execv (program, argv);
  return anf_file_fail (error, "run", program);
}

static AnfExit
run (char **operands, GError **error)
{
  char **dumps = operands[0] != NULL ? operands : (char *[]){ "./ir", NULL };

  gboolean has_display = is_set ("DISPLAY") || is_set ("WAYLAND_DISPLAY");

  /* The window waits for a folder's first snapshot, and for ./ir itself. */
  for (guint i = 0; dumps[i] != NULL; i++)
    {
      gboolean is_awaited =
          has_display && (dumps != operands || g_file_test (dumps[i], G_FILE_TEST_IS_DIR));
      g_autoptr (AnfDump) dump = !is_awaited ? anf_dump_open (dumps[i], error) : NULL;

      if (dump == NULL && !is_awaited)
        return ANF_EXIT_BAD_INPUT;
    }
  if (!has_display)
    return list_instead (dumps, error);
  start_window (dumps, error);
  return ANF_EXIT_BAD_INPUT;
}

const AnfCommand anf_command_window = {
  .operands = "[DUMP...]",
  .summary = "Open the window; ./ir by default; two dumps side by side",
  .example = "irview ./ir",
  .run = run,
};
