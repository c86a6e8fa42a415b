/* What analyze_fail files add: the error, and arrows at the nodes that were being evaluated. */
#include "dump/mindspore/reader.h"

static gboolean
is_rule (Span text)
{
  span_skip (&text, "#");
  text = span_trim (text);
  return span_starts (text, "================")
         || (span_starts (text, "----------------") && span_ends (text, "-"));
}

static gboolean
follows_error_text (Span line)
{
  return span_starts (line, "# The following shows the IR") || span_starts (line, "# IR entry")
         || span_is (line, "subgraph attr:") || span_starts (line, "subgraph instance: ");
}

/* Its parts have headings between rules, which are kept without them. */
static void
read_error_text (Reader *reader)
{
  g_autoptr (GString) text = g_string_new (NULL);
  gboolean after_rule = FALSE;

  for (;;)
    {
      Span line = { reader->rest.start };

      anf_ms_next_line (reader);
      line.end = span_is_empty (reader->line) ? line.start : reader->line.end;
      if (reader->at_end || follows_error_text (reader->line))
        break;
      if (after_rule)
        span_skip (&line, "- ");
      after_rule = is_rule (line);
      if (!after_rule && !span_is (line, "Caught exception:"))
        {
          span_append (line, text);
          g_string_append_c (text, '\n');
        }
    }
  if (*g_strstrip (text->str) != '\0' && reader->module->failure == NULL)
    reader->module->failure =
        anf_module_intern (reader->module, g_strdelimit (text->str, "\t", ' '));
}

gboolean
anf_ms_read_failure (Reader *reader)
{
  static const char *const banners[] = {
    "# The following shows the IR", "# You can search the last", "# Refer to http",
    "# 1.This file shows",          "# 2.You can search",        "# 3.Refer to http",
    "# The rest function graphs",   "No more function graphs",   NULL,
  };
  static const char *const trailers[] = {
    "# num of function graphs in stack",
    "# The total of function graphs in evaluation stack",
    NULL,
  };
  Span text = reader->line;
  guint depth;

  if (span_starts (text, "# The following shows the last analyze fail"))
    {
      reader->is_failure = TRUE;
      read_error_text (reader);
      return TRUE;
    }
  if (span_skip (&text, "#------------------------> ") && span_skip_number (&text, &depth))
    reader->next_frame = depth;
  else if (span_starts_with_any (reader->line, trailers))
    reader->has_trailer = TRUE;
  else if (!span_starts_with_any (reader->line, banners)
           && !(span_starts (reader->line, "#") && is_rule (reader->line)))
    return FALSE;
  reader->is_failure |= !is_rule (reader->line);
  anf_ms_next_line (reader);
  return TRUE;
}

static int
compare_depths (gconstpointer a, gconstpointer b)
{
  const Frame *first = a, *second = b;

  return (first->depth > second->depth) - (first->depth < second->depth);
}

void
anf_ms_finish_failure (Reader *reader)
{
  AnfModule *module = reader->module;
  const Frame *frames = (Frame *) (gpointer) reader->frames->data;

  if (reader->is_failure && module->failure == NULL)
    module->failure = "MindSpore could not compile this graph. The file does not hold the error, "
                      "which it printed when it failed";

  /* A graph that is shown again repeats its arrows. */
  g_array_sort (reader->frames, compare_depths);
  for (guint i = 0; i < reader->frames->len; i++)
    if (i == 0 || frames[i].depth != frames[i - 1].depth)
      {
        if (module->failed_node != NULL)
          g_ptr_array_add (module->failed_calls, module->failed_node);
        module->failed_node = frames[i].node;
      }
}
