/* Recognising a file, and the pass over its lines. */
#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "dump/damage.h"
#include "dump/mindspore/mindspore.h"
#include "dump/mindspore/reader.h"
#include "dump/text/text.h"

/* A file shows what it is within this many bytes. */
#define HEAD_BYTES 4096

/* Listings in manuals number their lines: "  7 text". */
static Span
without_gutter (Span line)
{
  Span text = span_trim (line);
  guint number;

  if (!span_skip_number (&text, &number) || (!span_is_empty (text) && !span_skip (&text, " ")))
    return line;
  return text;
}

static Span
head_of (const char *contents, gsize length)
{
  return span_trim ((Span){ contents, contents + MIN (length, HEAD_BYTES) });
}

static gboolean
is_graph (Span head)
{
  static const char *const marks[] = {
    "#IR entry",
    "# IR entry",
    "# [No.",
    "subgraph @",
    "subgraph attr:",
    "funcgraph fg_",
    "Node counting inf",
    "# The following shows the ",
    "# 1.This file shows",
  };

  for (Span line; !span_is_empty (head);)
    {
      line = span_trim (without_gutter (span_take (&head, "\n")));
      if (span_starts (line, ANF_TEXT_MAGIC) || span_starts (line, "graph @"))
        return FALSE;
      for (guint i = 0; i < G_N_ELEMENTS (marks); i++)
        if (span_starts (line, marks[i]))
          return TRUE;

      /* A few nodes out of a file. */
      if (span_starts (line, ": (<"))
        return TRUE;
    }
  return FALSE;
}

gboolean
anf_mindspore_is_graph (const char *contents, gsize length)
{
  return is_graph (head_of (contents, length));
}

/* What a file that is named like a graph holds instead, or NULL. */
static const char *
other_contents (Span head, const char *path)
{
  g_autofree char *name = g_path_get_basename (path);

  if (!anf_file_has_extension (path, ".ir") || is_graph (head)
      || span_find (head, ANF_TEXT_MAGIC) != NULL)
    return NULL;
  if (strstr (name, "somas_") != NULL || span_starts (head, "All Parameters:"))
    return "a table from MindSpore's memory planner, not a graph; 'irview mem' on its folder shows "
           "the plan";
  if (strstr (name, "actor_set") != NULL || span_starts (head, "[Device tensor stores]"))
    return "a list of MindSpore's run-time actors, not a graph; 'irview ls' on the dump's folder "
           "lists the graphs";
  return NULL;
}

gboolean
anf_mindspore_recognize (const char *contents, gsize length, const char *path)
{
  Span head = head_of (contents, length);

  return is_graph (head) || other_contents (head, path) != NULL;
}

static char *
strip_gutter (Span text, gsize *length)
{
  GString *out = g_string_new (NULL);

  while (!span_is_empty (text))
    {
      span_append (without_gutter (span_take (&text, "\n")), out);
      g_string_append_c (out, '\n');
    }
  *length = out->len;
  return g_string_free (out, FALSE);
}

/* Says so, once, if the file ends before it should. */
static void
check_end (Reader *reader)
{
  AnfModule *module = reader->module;
  guint n_graphs = module->graphs->len - !reader->entry_is_read;

  if (reader->graph != NULL)
    anf_ms_warn_torn (reader, reader->number, "it ends inside @%s", reader->graph->name);
  else if (reader->preamble.line > 0)
    anf_ms_warn_torn (reader, reader->number, "it ends where a graph begins");
  else if (reader->is_failure)
    {
      if (!reader->has_trailer && (n_graphs > 0 || module->entry->line == 0))
        anf_ms_warn_torn (reader, reader->number, "it ends before the evaluation stack does");
    }
  else if (n_graphs < reader->n_declared_graphs)
    anf_ms_warn_torn (reader, reader->number, "it has %u of its %u graph%s", n_graphs,
                      reader->n_declared_graphs, anf_plural (reader->n_declared_graphs));
  else if (!reader->entry_is_read && (!reader->declares_graphs || reader->n_declared_graphs > 0))
    anf_ms_warn_torn (reader, reader->number, "it ends before its entry, @%s", module->entry->name);
  else if (reader->is_funcgraph && !reader->has_trailer)
    anf_ms_warn_torn (reader, reader->number, "it ends before its count of graphs");
}

static int
compare_lines (gconstpointer a, gconstpointer b)
{
  const AnfGraph *first = *(AnfGraph *const *) a, *second = *(AnfGraph *const *) b;

  return (first->line > second->line) - (first->line < second->line);
}

static void
read_module (AnfModule *module, Span text)
{
  Reader reader;

  anf_ms_reader_init (&reader, module, text);
  while (!reader.at_end)
    if (!anf_ms_read_node (&reader) && !anf_ms_read_outline (&reader)
        && !anf_ms_read_failure (&reader))
      anf_ms_reject_line (&reader);
  anf_ms_ensure_entry (&reader);
  check_end (&reader);
  anf_ms_close_graph (&reader);
  g_ptr_array_sort (module->graphs, compare_lines);
  anf_ms_link (&reader);
  anf_ms_finish_failure (&reader);

  if (reader.is_funcgraph)
    module->omissions = ANF_OMITS_PLACEMENT;
  else if (reader.n_numbered_nodes > 0 && !reader.prints_types && !reader.prints_attrs)
    module->omissions = ANF_OMITS_TYPES | ANF_OMITS_ATTRS | ANF_OMITS_PLACEMENT;
  anf_ms_reader_clear (&reader);
}

AnfModule *
anf_mindspore_parse (const char *contents, gsize length, const char *path, GError **error)
{
  Span head = head_of (contents, length);
  const char *other = other_contents (head, path);
  g_autofree char *stripped = NULL, *repaired = NULL;
  AnfModule *module;

  if (other != NULL)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED, "%s is %s", path, other);
  if (span_starts (head, "1 "))
    {
      stripped = strip_gutter ((Span){ contents, contents + length }, &length);
      contents = stripped;
    }
  module = anf_module_new ();
  module->producer = "MindSpore";
  module->path = anf_module_intern (module, path);
  repaired = anf_damage_replace_nuls (module, contents, length);
  if (repaired != NULL)
    contents = repaired;
  read_module (module, (Span){ contents, contents + length });
  return module;
}
