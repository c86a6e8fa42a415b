#include "tools/command.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/progress.h"
#include "core/text.h"
#include "dump/folder.h"
#include "dump/reader.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>

static AnfModule *
read_with (AnfModule *(*reader) (const char *path, GError **error), const char *spec,
           GError **error)
{
  g_autofree char *path = anf_snapshot_resolve (spec, error);
  AnfModule *module;

  if (path == NULL)
    return NULL;
  anf_progress_show (0, 0, "reading %s", path);
  module = reader (path, error);
  anf_progress_wipe ();
  return module;
}

AnfModule *
anf_command_read_snapshot (const char *spec, GError **error)
{
  AnfModule *module = read_with (anf_module_read, spec, error);

  if (module != NULL)
    anf_command_print_warnings (module);
  return module;
}

AnfModule *
anf_command_read_program (const char *spec, GError **error)
{
  return read_with (anf_module_read_program, spec, error);
}

AnfDiff *
anf_command_read_diff (const char *before_spec, const char *after_spec, GError **error)
{
  g_autofree char *before = anf_snapshot_resolve (before_spec, error);
  g_autofree char *after = before != NULL ? anf_snapshot_resolve (after_spec, error) : NULL;
  AnfDiff *diff;

  if (after == NULL)
    return NULL;
  anf_progress_show (0, 0, "comparing %s with %s", before_spec, after_spec);
  diff = anf_diff_read (before, after, error);
  anf_progress_wipe ();
  if (diff != NULL)
    {
      anf_command_print_warnings (diff->before);
      anf_command_print_warnings (diff->after);
    }
  return diff;
}

static void
print_overview (FILE *stream, const char *program, const char *summary,
                const AnfCommand *const *commands, const AnfCommand *fallback)
{
  const char *example = commands[0]->example;

  fprintf (stream, "%s\n\nUsage:\n", summary);
  if (fallback != NULL)
    fprintf (stream, "  %s %-24s %s\n", program, fallback->operands, fallback->summary);
  for (; *commands != NULL; commands++)
    {
      g_autofree char *usage = g_strjoin (" ", (*commands)->name, (*commands)->operands, NULL);

      fprintf (stream, "  %s %-24s %s\n", program, usage, (*commands)->summary);
    }
  fprintf (stream, "\nExample:\n  %s\n\n", example);
  fprintf (
      stream,
      "'%s COMMAND --help' gives a command's options and an example, and --version the version.\n",
      program);
}

static void
print_version (void)
{
  const char *name = g_get_prgname ();

  anf_command_print ("%.*s %s\n", (int) strcspn (name, " "), name, ANF_VERSION);
}

static gboolean
differ_by_a_swap (const char *a, const char *b)
{
  for (; *a != '\0' && *a == *b; a++)
    b++;
  return a[0] != '\0' && b[0] != '\0' && a[0] == b[1] && a[1] == b[0] && g_str_equal (a + 2, b + 2);
}

/* "; did you mean diff?", or "". */
static char *
suggest (const char *prefix, const char *word, const GPtrArray *names)
{
  const char *closest = anf_text_closest (word, (const char **) names->pdata, names->len);

  /* In a short word, these are too many edits for that. */
  for (guint i = 0; closest == NULL && i < names->len; i++)
    if (differ_by_a_swap (word, names->pdata[i])
        || (strlen (word) > 2 && g_str_has_prefix (names->pdata[i], word)))
      closest = names->pdata[i];
  return closest != NULL ? g_strdup_printf ("; did you mean %s%s?", prefix, closest)
                         : g_strdup ("");
}

static void
add_option_names (GPtrArray *names, const GOptionEntry *options)
{
  for (; options != NULL && options->long_name != NULL; options++)
    g_ptr_array_add (names, (gpointer) options->long_name);
}

/* GLib's message ends with the word as it was typed. */
static void
suggest_option (const AnfCommand *command, GError *error)
{
  const char *typed = strstr (error->message, " -");
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autofree char *name = NULL, *suggestion = NULL, *message = NULL;

  if (typed == NULL)
    return;
  typed += strspn (typed, " -");
  name = g_strndup (typed, strcspn (typed, "="));
  add_option_names (names, command->options);
  add_option_names (names, command->shared_options);
  g_ptr_array_add (names, "help");
  g_ptr_array_add (names, "version");
  suggestion = suggest ("--", name, names);
  message = error->message;
  error->message = g_strconcat (message, suggestion, NULL);
}

static gboolean
takes_attached_value (const GOptionEntry *options, const char *word)
{
  for (; word[0] == '-' && strlen (word) > 2 && options != NULL && options->long_name != NULL;
       options++)
    if (options->short_name == word[1] && options->arg != G_OPTION_ARG_NONE)
      return TRUE;
  return FALSE;
}

/* GLib reads "-O 0", but not "-O0". */
static GStrv
detach_values (const GOptionEntry *options, char **argv)
{
  g_autoptr (GStrvBuilder) words = g_strv_builder_new ();

  for (; *argv != NULL; argv++)
    if (takes_attached_value (options, *argv))
      g_strv_builder_add_many (words, (char[]){ '-', (*argv)[1], '\0' }, *argv + 2, NULL);
    else
      g_strv_builder_add (words, *argv);
  return g_strv_builder_end (words);
}

static AnfExit
run_command (const AnfCommand *command, gboolean takes_any_count, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autofree char *example = g_strdup_printf ("Example:\n  %s\n", command->example);
  g_auto (GStrv) words = detach_values (command->options, argv);
  g_auto (GStrv) operands = NULL;
  g_autoptr (GError) cause = NULL;
  gboolean wants_version = FALSE;
  const GOptionEntry common[] = {
    { "version", 0, 0, G_OPTION_ARG_NONE, &wants_version, "Print the version", NULL },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, NULL, command->operands },
    G_OPTION_ENTRY_NULL,
  };

  g_option_context_set_summary (context, command->summary);
  g_option_context_set_description (context, example);
  if (command->options != NULL)
    g_option_context_add_main_entries (context, command->options, NULL);
  if (command->shared_options != NULL)
    g_option_context_add_main_entries (context, command->shared_options, NULL);
  g_option_context_add_main_entries (context, common, NULL);
  if (!g_option_context_parse_strv (context, &words, &cause))
    {
      if (g_error_matches (cause, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
        suggest_option (command, cause);
      g_propagate_error (error, g_steal_pointer (&cause));
      return ANF_EXIT_BAD_INPUT;
    }
  if (wants_version)
    {
      print_version ();
      return ANF_EXIT_OK;
    }
  if (operands == NULL)
    operands = g_new0 (char *, 1);
  if (!takes_any_count && g_strv_length (operands) != command->n_operands)
    {
      g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "expected %s, as in: %s",
                   command->n_operands > 0 ? command->operands : "no operands", command->example);
      return ANF_EXIT_BAD_INPUT;
    }
  return command->run (operands, error);
}

/* It is no option, looks like no path, and names no file. */
static gboolean
is_stray_word (const char *word)
{
  return word[0] != '-' && strpbrk (word, "/.:") == NULL && !g_file_test (word, G_FILE_TEST_EXISTS);
}

static AnfExit
dispatch (const char *program, const AnfCommand *const *commands, const AnfCommand *fallback,
          int argc, char **argv, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autofree char *suggestion = NULL;

  if (argc == 1)
    return run_command (fallback, TRUE, argv, error);
  for (; *commands != NULL; commands++)
    {
      if (g_str_equal (argv[1], (*commands)->name))
        {
          g_autofree char *full_name = g_strjoin (" ", program, argv[1], NULL);

          g_set_prgname (full_name);
          return run_command (*commands, FALSE, argv + 1, error);
        }
      g_ptr_array_add (names, (gpointer) (*commands)->name);
    }

  if (fallback != NULL && !is_stray_word (argv[1]))
    return run_command (fallback, TRUE, argv, error);
  suggestion = suggest ("", argv[1], names);
  g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "there is no command%s '%s'%s",
               fallback != NULL ? ", file or folder" : "", argv[1], suggestion);
  return ANF_EXIT_BAD_INPUT;
}

int
anf_command_main (const char *program, const char *summary, const AnfCommand *const *commands,
                  const AnfCommand *fallback, int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  AnfExit status = ANF_EXIT_OK;

  /* What we print is UTF-8 whatever the locale, and GLib's messages and help should be too. */
  if (setlocale (LC_CTYPE, "C.UTF-8") == NULL)
    setlocale (LC_CTYPE, "");
  /* Going over a limit on file sizes is then an error like a full disk. */
  signal (SIGXFSZ, SIG_IGN);
  g_set_prgname (program);
  anf_warn_as (program);
  anf_memory_exit_when_exhausted (ANF_EXIT_BAD_INPUT);
  anf_command_begin_output ();

  if (argc == 1 && fallback == NULL)
    {
      print_overview (stderr, program, summary, commands, fallback);
      return ANF_EXIT_BAD_INPUT;
    }
  if (argc > 1 && (g_str_equal (argv[1], "--help") || g_str_equal (argv[1], "-h")))
    print_overview (stdout, program, summary, commands, fallback);
  else if (argc > 1 && g_str_equal (argv[1], "--version"))
    print_version ();
  else
    status = dispatch (program, commands, fallback, argc, argv, &error);

  if (error == NULL)
    return status;
  anf_command_print_error (error);
  return ANF_EXIT_BAD_INPUT;
}
