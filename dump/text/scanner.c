#include "dump/text/scanner.h"

#include "core/error.h"
#include "core/text.h"

#define LONGEST_QUOTED_TOKEN 40

static void
skip_blanks (AnfScanner *scanner)
{
  for (;; scanner->next++)
    if (*scanner->next == '\n')
      scanner->line++;
    else if (*scanner->next == '#')
      scanner->next += strcspn (scanner->next, "\r\n") - 1;
    else if (*scanner->next == '\r')
      scanner->line += scanner->next[1] != '\n';
    else if (!g_ascii_isspace (*scanner->next))
      return;
}

static void
advance_to (AnfScanner *scanner, const char *token_end)
{
  scanner->last = scanner->next;
  scanner->next = token_end;
  skip_blanks (scanner);
}

void
anf_scanner_init (AnfScanner *scanner, const char *text, gsize length, const char *path)
{
  *scanner = (AnfScanner){ path, text, text + length, text, 1, text, g_string_new (NULL), NULL };
  skip_blanks (scanner);
}

void
anf_scanner_clear (AnfScanner *scanner)
{
  g_string_free (scanner->token, TRUE);
  g_clear_error (&scanner->error);
}

static gboolean
fail_at (AnfScanner *scanner, const char *place, const char *message)
{
  guint line = 1, column = 1;

  if (!anf_scanner_ok (scanner))
    return FALSE;
  for (const char *c = scanner->text; c < place; c++)
    if (*c == '\n' || (*c == '\r' && c[1] != '\n'))
      {
        line++;
        column = 1;
      }
    else
      column += (*c & 0xc0) != 0x80;
  return anf_fail (&scanner->error, ANF_ERROR_INVALID, "%s:%u:%u: %s", scanner->path, line, column,
                   message);
}

gboolean
anf_scanner_fail (AnfScanner *scanner, const char *format, ...)
{
  g_autofree char *message = NULL;
  va_list args;

  va_start (args, format);
  message = g_strdup_vprintf (format, args);
  va_end (args);
  return fail_at (scanner, scanner->last, message);
}

static const char *
end_of_word (const char *text)
{
  while (anf_text_is_word_byte (*text))
    text++;
  return text;
}

gboolean
anf_scanner_fail_expected (AnfScanner *scanner, const char *what)
{
  int length = CLAMP (end_of_word (scanner->next) - scanner->next, 1, LONGEST_QUOTED_TOKEN);
  g_autofree char *message = NULL;

  if (scanner->next == scanner->end)
    message = g_strdup_printf ("expected %s, but the file ends; is it cut short?", what);
  else if (*scanner->next == '\0')
    message = g_strdup_printf ("expected %s, but found a NUL byte; is this a text file?", what);
  else
    message = g_strdup_printf ("expected %s, but found '%.*s'", what, length, scanner->next);
  return fail_at (scanner, scanner->next, message);
}

gboolean
anf_scanner_accept (AnfScanner *scanner, char symbol)
{
  if (!anf_scanner_sees (scanner, symbol))
    return FALSE;
  advance_to (scanner, scanner->next + 1);
  return TRUE;
}

gboolean
anf_scanner_expect (AnfScanner *scanner, char symbol)
{
  return anf_scanner_accept (scanner, symbol)
         || anf_scanner_fail_expected (scanner, (char[]){ '\'', symbol, '\'', '\0' });
}

gboolean
anf_scanner_accept_keyword (AnfScanner *scanner, const char *keyword)
{
  gsize length;

  if (!anf_scanner_sees (scanner, *keyword))
    return FALSE;
  length = strlen (keyword);
  if (strncmp (scanner->next, keyword, length) != 0
      || anf_text_is_word_byte (scanner->next[length]))
    return FALSE;
  advance_to (scanner, scanner->next + length);
  return TRUE;
}

gboolean
anf_scanner_more_items (AnfScanner *scanner, guint n_read, char closing)
{
  if (n_read > 0 && !anf_scanner_sees (scanner, closing) && !anf_scanner_accept (scanner, ','))
    {
      g_autofree char *what = g_strdup_printf ("',' or '%c'", closing);

      return anf_scanner_fail_expected (scanner, what);
    }
  return anf_scanner_ok (scanner) && !anf_scanner_accept (scanner, closing);
}

static const char *
read_until (AnfScanner *scanner, const char *end, const char *what)
{
  if (end == scanner->next)
    anf_scanner_fail_expected (scanner, what);
  if (!anf_scanner_ok (scanner))
    return "";
  g_string_append_len (g_string_truncate (scanner->token, 0), scanner->next, end - scanner->next);
  advance_to (scanner, end);
  return scanner->token->str;
}

const char *
anf_scanner_word (AnfScanner *scanner, const char *what)
{
  return read_until (scanner, end_of_word (scanner->next), what);
}

const char *
anf_scanner_number (AnfScanner *scanner, const char *what)
{
  const char *end = end_of_word (scanner->next);

  while (*end == '+')
    end = end_of_word (end + 1);
  return read_until (scanner, end, what);
}

/* Returns what follows the escape at @text, or NULL. */
static const char *
read_escape (const char *text, GString *out)
{
  if (text[1] == '"' || text[1] == '\\' || text[1] == 'n')
    {
      g_string_append_c (out, text[1] == 'n' ? '\n' : text[1]);
      return text + 2;
    }
  if (text[1] != 'x' || !g_ascii_isxdigit (text[2]) || !g_ascii_isxdigit (text[3])
      || g_str_has_prefix (text, "\\x00"))
    return NULL;
  g_string_append_c (out, g_ascii_xdigit_value (text[2]) * 16 + g_ascii_xdigit_value (text[3]));
  return text + 4;
}

const char *
anf_scanner_string (AnfScanner *scanner, const char *what)
{
  const char *c = scanner->next + 1;

  if (!anf_scanner_sees (scanner, '"'))
    return read_until (scanner, scanner->next, what);
  g_string_truncate (scanner->token, 0);
  while (*c != '"')
    {
      gsize plain = strcspn (c, "\"\\\n");
      const char *rest;

      g_string_append_len (scanner->token, c, plain);
      c += plain;
      rest = *c == '\\' ? read_escape (c, scanner->token) : *c == '"' ? c : NULL;
      if (rest == NULL)
        {
          if (*c == '\\')
            fail_at (scanner, c, "unknown escape; write a backslash as \\\\");
          else
            fail_at (scanner, scanner->next, "this string is not closed on its line");
          return "";
        }
      c = rest;
    }
  advance_to (scanner, c + 1);
  return scanner->token->str;
}

const char *
anf_scanner_name (AnfScanner *scanner, const char *what)
{
  return anf_scanner_sees (scanner, '"') ? anf_scanner_string (scanner, what)
                                         : anf_scanner_word (scanner, what);
}

gint64
anf_scanner_integer (AnfScanner *scanner, const char *what, gint64 least, gint64 most)
{
  const char *text = anf_scanner_number (scanner, what);
  gint64 value = 0;

  if (anf_scanner_ok (scanner) && !g_ascii_string_to_signed (text, 10, least, most, &value, NULL))
    anf_scanner_fail (
        scanner, "expected %s from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT ", but found '%.*s'",
        what, least, most, LONGEST_QUOTED_TOKEN, text);
  return value;
}
