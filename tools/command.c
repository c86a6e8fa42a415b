#include "tools/command.h"

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "debug/lookup.h"
#include "dump/folder.h"
#include "dump/reader.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>

#define MOST_WARNINGS_PRINTED 10

void
anf_command_print (const char *format, ...)
{
  g_autofree char *text = NULL;
  g_autofree char *printable = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  printable = anf_text_printable (text);
  fputs (printable, stdout);
}

void
anf_command_print_node (const char *mark, const AnfNode *node)
{
  g_autofree char *summary = anf_node_summarize (node);

  anf_command_print ("%s%s\n", mark, summary);
}

void
anf_command_print_source (const char *indent, const AnfSource *source)
{
  anf_command_print ("%s%s:%u%s%s\n", indent, source->file, source->line,
                     source->text != NULL ? ": " : "", source->text != NULL ? source->text : "");
}

void
anf_command_print_warnings (const AnfModule *module)
{
  for (guint i = 0; i < MIN (module->warnings->len, MOST_WARNINGS_PRINTED); i++)
    anf_warn ("%s", (char *) module->warnings->pdata[i]);
  if (module->warnings->len > MOST_WARNINGS_PRINTED)
    anf_warn ("%s: %u more warnings; 'irview show --json' lists them", module->path,
              module->warnings->len - MOST_WARNINGS_PRINTED);
}

AnfModule *
anf_command_read_snapshot (const char *spec, GError **error)
{
  g_autofree char *path = anf_snapshot_resolve (spec, error);
  AnfModule *module = path != NULL ? anf_module_read (path, error) : NULL;

  if (module != NULL)
    anf_command_print_warnings (module);
  return module;
}

AnfModule *
anf_command_read_program (const char *spec, GError **error)
{
  g_autofree char *path = anf_snapshot_resolve (spec, error);

  return path != NULL ? anf_module_read_program (path, error) : NULL;
}

GStrv
anf_command_split_lists (char **lists)
{
  g_autoptr (GStrvBuilder) items = g_strv_builder_new ();

  for (; lists != NULL && *lists != NULL; lists++)
    {
      g_auto (GStrv) parts = g_strsplit (*lists, ",", -1);

      for (char **part = parts; *part != NULL; part++)
        if (*g_strstrip (*part) != '\0')
          g_strv_builder_add (items, *part);
    }
  return g_strv_builder_end (items);
}

static void
print_overview (FILE *stream, const char *program, const char *summary,
                const AnfCommand *const *commands, const AnfCommand *fallback)
{
  fprintf (stream, "%s\n\nUsage:\n", summary);
  if (fallback != NULL)
    fprintf (stream, "  %s %-24s %s\n", program, fallback->operands, fallback->summary);
  for (; *commands != NULL; commands++)
    {
      g_autofree char *usage = g_strjoin (" ", (*commands)->name, (*commands)->operands, NULL);

      fprintf (stream, "  %s %-24s %s\n", program, usage, (*commands)->summary);
    }
  fprintf (stream, "\n'%s COMMAND --help' gives a command's options and an example.\n", program);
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
  const GOptionEntry remaining[] = {
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, NULL, command->operands },
    G_OPTION_ENTRY_NULL,
  };

  g_option_context_set_summary (context, command->summary);
  g_option_context_set_description (context, example);
  g_option_context_add_main_entries (context, remaining, NULL);
  if (command->options != NULL)
    g_option_context_add_main_entries (context, command->options, NULL);
  if (command->shared_options != NULL)
    g_option_context_add_main_entries (context, command->shared_options, NULL);
  if (!g_option_context_parse_strv (context, &words, error))
    return ANF_EXIT_BAD_INPUT;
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

static AnfExit
dispatch (const char *program, const AnfCommand *const *commands, const AnfCommand *fallback,
          int argc, char **argv, GError **error)
{
  for (; argc > 1 && *commands != NULL; commands++)
    if (g_str_equal (argv[1], (*commands)->name))
      {
        g_autofree char *full_name = g_strjoin (" ", program, argv[1], NULL);

        g_set_prgname (full_name);
        return run_command (*commands, FALSE, argv + 1, error);
      }

  if (fallback != NULL)
    return run_command (fallback, TRUE, argv, error);
  g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "there is no command '%s'", argv[1]);
  return ANF_EXIT_BAD_INPUT;
}

void
anf_command_print_error (const GError *error)
{
  g_autofree char *message = anf_text_printable (error->message);

  fflush (stdout);
  fprintf (stderr, "%s: %s\n", g_get_prgname (), message);
  if (error->domain == G_OPTION_ERROR)
    fprintf (stderr, "Try '%s --help'.\n", g_get_prgname ());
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

  if (argc == 1 && fallback == NULL)
    {
      print_overview (stderr, program, summary, commands, fallback);
      return ANF_EXIT_BAD_INPUT;
    }
  if (argc > 1 && (g_str_equal (argv[1], "--help") || g_str_equal (argv[1], "-h")))
    print_overview (stdout, program, summary, commands, fallback);
  else if (argc > 1 && g_str_equal (argv[1], "--version"))
    printf ("%s %s\n", program, ANF_VERSION);
  else
    status = dispatch (program, commands, fallback, argc, argv, &error);

  if ((fflush (stdout) != 0 || ferror (stdout)) && error == NULL)
    anf_file_fail (&error, "write", "the output");
  if (error == NULL)
    return status;
  anf_command_print_error (error);
  return ANF_EXIT_BAD_INPUT;
}
