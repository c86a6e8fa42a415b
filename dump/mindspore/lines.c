/* Stepping through the lines. */
#include "core/file.h"
#include "dump/damage.h"
#include "dump/mindspore/reader.h"

static Span
cut_line (Span *text)
{
  const char *newline = memchr (text->start, '\n', span_length (*text));
  Span line = { text->start, newline != NULL ? newline : text->end };

  text->start = line.end + (newline != NULL);
  return span_trim (line);
}

void
anf_ms_next_line (Reader *reader)
{
  reader->at_end = span_is_empty (reader->rest);
  reader->number += !reader->at_end;
  reader->line = cut_line (&reader->rest);
}

/* Whether the line that @text starts with is one of its own, and not the rest of a value. */
static gboolean
starts_afresh (Span text)
{
  while (g_ascii_isspace (span_first (text)) && *text.start != '\n')
    text.start++;
  if (span_skip (&text, "}"))
    return span_is_empty (text) || g_ascii_isspace (*text.start);
  if (span_skip (&text, "%") || span_skip (&text, ", %"))
    return g_ascii_isdigit (span_first (text)) || span_starts (text, "para");
  return span_starts (text, ": (") || span_starts (text, "#") || span_starts (text, ":(")
         || span_starts (text, "Return") || span_starts (text, "return(")
         || span_starts (text, "Primitive::") || span_starts (text, "subgraph ")
         || span_starts (text, "funcgraph ");
}

const char *
anf_ms_longest_line (const Reader *reader)
{
  const char *end = reader->line.end;

  for (Span rest = reader->rest; !span_is_empty (rest) && !starts_afresh (rest);)
    {
      Span line = cut_line (&rest);

      end = span_is_empty (line) ? end : line.end;
    }
  return end;
}

Span
anf_ms_take_line (Reader *reader, const char *closing)
{
  Span taken = reader->line;

  if (!span_ends (taken, closing))
    for (const char *end = anf_ms_longest_line (reader);
         reader->line.end < end && !span_ends (reader->line, closing);)
      anf_ms_next_line (reader);
  taken.end = reader->line.end;
  anf_ms_next_line (reader);
  return taken;
}

void
anf_ms_move_to (Reader *reader, const char *place)
{
  while (reader->line.end < place && !reader->at_end)
    anf_ms_next_line (reader);
}

void
anf_ms_reject_line (Reader *reader)
{
  anf_damage_report_skipped (reader->module, reader->number, reader->line.start,
                             span_length (reader->line));
  anf_ms_next_line (reader);
}

gboolean
anf_ms_is_value_node (Span line)
{
  return span_starts (line, "ValueNode") || span_starts (line, "[ValueNode]");
}

/* A node's comments come after its types. */
static gboolean
is_comment_before_types (const Reader *reader)
{
  Span next = reader->rest;

  if (!span_starts (reader->line, "#"))
    return FALSE;
  while (span_skip (&next, " "))
    continue;
  return span_starts (next, ": (");
}

void
anf_ms_reject_strays (Reader *reader)
{
  while (!span_is_empty (reader->line)
         && (!starts_afresh (reader->line) || is_comment_before_types (reader)))
    if (anf_ms_is_value_node (reader->line))
      anf_ms_next_line (reader);
    else
      anf_ms_reject_line (reader);
}

void
anf_ms_warn_torn (Reader *reader, guint line, const char *format, ...)
{
  g_autofree char *sign = NULL;
  va_list args;

  va_start (args, format);
  sign = g_strdup_vprintf (format, args);
  va_end (args);
  anf_damage_report_torn (reader->module, line, sign);
}

void
anf_ms_release_lines (Reader *reader)
{
  /* The end of the line before is still looked at. */
  if (reader->line.start - reader->unreleased <= ANF_FILE_RELEASE_BYTES)
    return;
  anf_file_release (reader->unreleased, reader->line.start - 1);
  reader->unreleased = reader->line.start - 1;
}
