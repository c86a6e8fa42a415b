#include "dump/hlo/tokens.h"

#include <stdbool.h>

#define LONGEST_COMMENT 1024

enum
{
  PLAIN,
  OPENS,
  CLOSES,
  QUOTE,
  NEWLINE,
};

static const guint8 roles[256] = {
  ['('] = OPENS,  ['['] = OPENS,  ['{'] = OPENS, [')'] = CLOSES,
  [']'] = CLOSES, ['}'] = CLOSES, ['"'] = QUOTE, ['\n'] = NEWLINE,
};

static const bool is_in_word[256] = {
  ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true,
  ['.'] = true,         ['_'] = true,         ['-'] = true,
};

/* One that is not closed on its line is damage, and must not hide what follows. */
static gboolean
skip_comment (Span *text)
{
  Span rest = { text->start, text->start + MIN (span_length (*text), LONGEST_COMMENT) }, comment;

  if (span_starts (rest, "//"))
    rest.start = span_before (*text, "\n").end;
  else if (!span_skip (&rest, "/*") || !span_cut (&rest, "*/", &comment)
           || span_find (comment, "\n") != NULL)
    return FALSE;
  text->start = rest.start;
  return TRUE;
}

void
anf_hlo_skip_filler (Span *text)
{
  do
    while (g_ascii_isspace (span_first (*text)))
      text->start++;
  while (skip_comment (text));
}

Span
anf_hlo_take_word (Span *text)
{
  const char *start = text->start + (span_first (*text) == '%'), *at = start;

  while (at < text->end && is_in_word[(guchar) *at])
    at++;
  if (at > start)
    text->start = at;
  return (Span){ start, at };
}

static void
skip_blanks (Span *text)
{
  while (span_first (*text) == ' ' || span_first (*text) == '\t')
    text->start++;
}

gboolean
anf_hlo_skip_keyword (Span *text, const char *keyword)
{
  Span rest = *text;

  if (!span_skip (&rest, keyword) || !g_ascii_isspace (span_first (rest)))
    return FALSE;
  skip_blanks (&rest);
  if (span_first (rest) == '=')
    return FALSE;
  *text = rest;
  return TRUE;
}

gboolean
anf_hlo_starts_instruction (Span text)
{
  skip_blanks (&text);
  anf_hlo_skip_keyword (&text, "ROOT");
  if (span_is_empty (anf_hlo_take_word (&text)))
    return FALSE;
  skip_blanks (&text);
  if (!span_skip (&text, "="))
    return FALSE;

  /* Unlike "key=value". */
  if (g_ascii_isspace (span_first (text)) || span_first (text) == '(')
    return TRUE;
  return !span_is_empty (anf_hlo_take_word (&text)) && span_first (text) == '[';
}

/* The quote that closes the string which opens at @quote. XLA escapes the ends of lines. */
static const char *
find_closing_quote (const char *quote, const char *end)
{
  for (;;)
    {
      const char *next = memchr (quote + 1, '"', end - quote - 1), *escapes = next;

      if (next == NULL || memchr (quote, '\n', next - quote) != NULL)
        return NULL;
      while (escapes[-1] == '\\')
        escapes--;
      if ((next - escapes) % 2 == 0)
        return next;
      quote = next;
    }
}

gboolean
anf_hlo_skip_group (Span *text)
{
  gsize depth = 0;

  for (const char *at = text->start; at < text->end; at++)
    {
      guint role = roles[(guchar) *at];

      if (role == PLAIN)
        continue;
      if (role == QUOTE)
        at = find_closing_quote (at, text->end);
      if (at == NULL
          || (role == NEWLINE && anf_hlo_starts_instruction ((Span){ at + 1, text->end })))
        return FALSE;
      depth += (role == OPENS) - (role == CLOSES);
      if (depth == 0)
        {
          text->start = at + 1;
          return TRUE;
        }
    }
  return FALSE;
}

static gboolean
starts_group (Span text)
{
  return roles[(guchar) span_first (text)] == OPENS || span_first (text) == '"';
}

gboolean
anf_hlo_take_value (Span *text, Span *value)
{
  value->start = text->start;
  anf_hlo_take_word (text);
  while (!span_is_empty (*text) && *text->start != ',' && !span_starts (*text, "//"))
    if (starts_group (*text))
      {
        if (!anf_hlo_skip_group (text))
          return FALSE;
      }
    else if (roles[(guchar) *text->start] != PLAIN)
      break;
    else if (span_starts (*text, " = ")) /* two lines have run together */
      return FALSE;
    else if (*text->start != '/' || !skip_comment (text))
      text->start++;
  *value = span_trim ((Span){ value->start, text->start });
  return !span_is_empty (*value);
}

Span
anf_hlo_take_shape (Span *text)
{
  Span rest = *text, shape = { text->start, text->start };
  gboolean is_array = span_first (rest) != '(' && !span_starts (rest, "b("); /* b is a buffer */

  if (is_array && !g_ascii_isalpha (span_first (rest)))
    return shape;
  anf_hlo_take_word (&rest);
  if (span_first (rest) != (is_array ? '[' : '(') || !anf_hlo_skip_group (&rest)
      || (is_array && span_first (rest) == '{' && !anf_hlo_skip_group (&rest)))
    return shape;
  shape.end = text->start = rest.start;
  return shape;
}

gboolean
anf_hlo_take_field (Span *text, Span *key, Span *value)
{
  Span rest;

  span_skip (text, ",");
  skip_space (text);
  rest = *text;
  *key = anf_hlo_take_word (&rest);
  if (span_is_empty (*key) || !span_skip (&rest, "="))
    return FALSE;
  value->start = rest.start;
  if (starts_group (rest) ? !anf_hlo_skip_group (&rest) : span_is_empty (anf_hlo_take_word (&rest)))
    return FALSE;
  value->end = text->start = rest.start;
  return TRUE;
}

void
anf_hlo_append_plain (Span text, GString *out)
{
  gsize first = out->len;

  while (!span_is_empty (text))
    {
      Span piece = text;

      anf_hlo_skip_filler (&text);
      if (span_is_empty (text))
        break;
      if (text.start > piece.start && out->len > first
          && strchr ("{(", out->str[out->len - 1]) == NULL && strchr ("}),", *text.start) == NULL)
        g_string_append_c (out, ' ');
      piece = text;
      if (*text.start != '"')
        do
          text.start++;
        while (span_first (text) > '"' && *text.start != '/');
      else if (!anf_hlo_skip_group (&text))
        text.start = text.end;
      span_append ((Span){ piece.start, text.start }, out);
    }
}

char *
anf_hlo_unquote (Span text)
{
  g_autoptr (GString) out = g_string_sized_new (span_length (text));
  gboolean is_quoted = span_ends (text, "\"") && span_length (text) > 1 && span_skip (&text, "\"");

  text.end -= is_quoted;
  while (!span_is_empty (text))
    {
      guint code = 0;

      if (!is_quoted || !span_skip (&text, "\\") || span_is_empty (text))
        {
          span_append (is_quoted ? span_before (text, "\\") : text, out);
          text.start = is_quoted ? span_before (text, "\\").end : text.end;
          continue;
        }
      for (guint i = 0; i < 3 && span_first (text) >= '0' && *text.start <= '7'; i++)
        code = code * 8 + (*text.start++ - '0');
      if (code >= ' ' && code <= G_MAXUINT8)
        g_string_append_c (out, (char) code);
      else if (text.start[-1] != '\\') /* a control character stays as it is written */
        g_string_append_printf (out, "\\%03o", code);
      else if (strchr ("\"'\\", *text.start) != NULL)
        g_string_append_c (out, *text.start++);
      else
        g_string_append_c (out, '\\');
    }
  return g_utf8_make_valid (out->str, out->len);
}
