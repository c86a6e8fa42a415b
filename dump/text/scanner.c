#include "dump/text/scanner.h"

#include "core/error.h"
#include "core/file.h"

#define LONGEST_QUOTED_TOKEN 40

/* An integer of this many digits can't overflow. */
#define SAFE_DIGITS 18

void
anf_scanner_advance (AnfScanner *scanner, const char *token_end)
{
  const char *c = token_end;

  for (; *c == '#' || (guchar) *c <= ' '; c++)
    if (*c == ' ')
      continue;
    else if (*c == '\n')
      scanner->line++;
    else if (*c == '#')
      c += strcspn (c, "\r\n") - 1;
    else if (*c == '\r')
      scanner->line += c[1] != '\n';
    else if (!g_ascii_isspace (*c))
      break;
  scanner->last = scanner->next;
  scanner->next = c;
}

void
anf_scanner_init (AnfScanner *scanner, const char *text, gsize length, const char *path)
{
  *scanner = (AnfScanner){ path, text, 1, text + length, text, 1, text, g_string_new (NULL) };
  anf_scanner_advance (scanner, text);
}

void
anf_scanner_let_go (AnfScanner *scanner)
{
  const char *line = scanner->next;

  if (line - scanner->text < ANF_FILE_RELEASE_BYTES)
    return;
  while (line[-1] == ' ' && line > scanner->text + 1)
    line--;
  if (line[-1] != '\n')
    return;
  anf_file_release (scanner->text, line);
  scanner->text = line;
  scanner->first_line = scanner->line;
  scanner->last = scanner->next;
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
  guint line = scanner->first_line, column = 1;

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

static const char *
end_of_word (const char *text)
{
  while (anf_text_is_word_byte (*text))
    text++;
  return text;
}

gboolean
anf_scanner_ends_on_this_line (const AnfScanner *scanner)
{
  return *end_of_word (scanner->next) == '\0'
         && memchr (scanner->last, '\n', scanner->next - scanner->last) == NULL;
}

/* A file that was being written may end anywhere, or go on in zeros. */
static void
blame_end (AnfScanner *scanner, const char *place)
{
  if (anf_scanner_ok (scanner))
    scanner->is_torn = *place == '\0';
}

gboolean
anf_scanner_fail (AnfScanner *scanner, const char *format, ...)
{
  g_autofree char *message = NULL;
  va_list args;

  va_start (args, format);
  message = g_strdup_vprintf (format, args);
  va_end (args);
  if (*scanner->last != '}')
    blame_end (scanner, end_of_word (scanner->next));
  return fail_at (scanner, scanner->last, message);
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
  blame_end (scanner, end_of_word (scanner->next));
  return fail_at (scanner, scanner->next, message);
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

static AnfToken
read_until (AnfScanner *scanner, const char *end, const char *what)
{
  AnfToken slice = { scanner->next, end - scanner->next };

  if (slice.length == 0)
    anf_scanner_fail_expected (scanner, what);
  if (!anf_scanner_ok (scanner))
    return (AnfToken){ "", 0 };
  anf_scanner_advance (scanner, end);
  return slice;
}

static const char *
terminate (AnfScanner *scanner, AnfToken slice)
{
  if (slice.text != scanner->token->str)
    memcpy (g_string_set_size (scanner->token, slice.length)->str, slice.text, slice.length);
  return scanner->token->str;
}

AnfToken
anf_scanner_word_token (AnfScanner *scanner, const char *what)
{
  return read_until (scanner, end_of_word (scanner->next), what);
}

const char *
anf_scanner_word (AnfScanner *scanner, const char *what)
{
  return terminate (scanner, anf_scanner_word_token (scanner, what));
}

const char *
anf_scanner_number (AnfScanner *scanner, const char *what)
{
  const char *end = end_of_word (scanner->next);

  while (*end == '+')
    end = end_of_word (end + 1);
  return terminate (scanner, read_until (scanner, end, what));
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

static AnfToken
read_escaped_string (AnfScanner *scanner)
{
  const char *c = scanner->next + 1;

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
          blame_end (scanner, c + strcspn (c, "\"\n"));
          if (*c == '\\')
            fail_at (scanner, c, "unknown escape; write a backslash as \\\\");
          else
            fail_at (scanner, scanner->next, "this string is not closed on its line");
          return (AnfToken){ "", 0 };
        }
      c = rest;
    }
  anf_scanner_advance (scanner, c + 1);
  return (AnfToken){ scanner->token->str, scanner->token->len };
}

AnfToken
anf_scanner_string_token (AnfScanner *scanner, const char *what)
{
  AnfToken slice = { scanner->next + 1 };

  if (!anf_scanner_sees (scanner, '"'))
    return read_until (scanner, scanner->next, what);
  slice.length = strcspn (slice.text, "\"\\\n");
  if (slice.text[slice.length] != '"')
    return read_escaped_string (scanner);
  anf_scanner_advance (scanner, slice.text + slice.length + 1);
  return slice;
}

const char *
anf_scanner_string (AnfScanner *scanner, const char *what)
{
  return terminate (scanner, anf_scanner_string_token (scanner, what));
}

AnfToken
anf_scanner_name_token (AnfScanner *scanner, const char *what)
{
  return anf_scanner_sees (scanner, '"') ? anf_scanner_string_token (scanner, what)
                                         : anf_scanner_word_token (scanner, what);
}

const char *
anf_scanner_name (AnfScanner *scanner, const char *what)
{
  return terminate (scanner, anf_scanner_name_token (scanner, what));
}

gint64
anf_scanner_integer (AnfScanner *scanner, const char *what, gint64 least, gint64 most)
{
  const char *text = scanner->next;
  gint64 value = 0;

  for (; *text >= '0' && *text <= '9' && text < scanner->next + SAFE_DIGITS; text++)
    value = 10 * value + (*text - '0');
  if (text > scanner->next && !anf_text_is_word_byte (*text) && *text != '+' && value >= least
      && value <= most && anf_scanner_ok (scanner))
    {
      anf_scanner_advance (scanner, text);
      return value;
    }

  value = 0;
  text = anf_scanner_number (scanner, what);
  if (anf_scanner_ok (scanner) && !g_ascii_string_to_signed (text, 10, least, most, &value, NULL))
    anf_scanner_fail (
        scanner, "expected %s from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT ", but found '%.*s'",
        what, least, most, LONGEST_QUOTED_TOKEN, text);
  return value;
}
