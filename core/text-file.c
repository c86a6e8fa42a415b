#include "core/text-file.h"

#include "core/error.h"
#include "core/file.h"
#include "core/memory.h"

#include <errno.h>

/* Two bytes of UTF-16 or of GBK take at most three in UTF-8, and so does GBK's one for the euro. */
#define MOST_GROWTH 3

#define UTF16_SIGN_BYTES 12

static char *
allocate_for (const char *path, gsize length, GError **error)
{
  char *room = anf_alloc (MOST_GROWTH * length + 1, error);

  if (room == NULL)
    g_prefix_error (error, "cannot read %s: ", path);
  return room;
}

/* Moves @out past what it has written. Returns 0, or iconv's errno. */
static int
convert (GIConv converter, const char *text, gsize length, char **out)
{
  gsize room = MOST_GROWTH * length;

  return g_iconv (converter, (char **) &text, &length, out, &room) == (gsize) -1 ? errno : 0;
}

static gboolean
is_utf16 (const char *contents)
{
  return g_str_has_prefix (contents, "\xff\xfe") || g_str_has_prefix (contents, "\xfe\xff");
}

/* Every other byte of ASCII is then a NUL. */
static gboolean
is_unmarked_utf16 (const char *contents, gsize length)
{
  gboolean is_big_endian = *contents == '\0';

  if (length < UTF16_SIGN_BYTES)
    return FALSE;
  for (gsize i = 0; i < UTF16_SIGN_BYTES; i += 2)
    if (contents[i + !is_big_endian] != '\0'
        || !(g_ascii_isprint (contents[i + is_big_endian])
             || g_ascii_isspace (contents[i + is_big_endian])))
      return FALSE;
  return TRUE;
}

static char *
from_utf16 (const char *path, const char *contents, gsize *length, GError **error)
{
  g_autofree char *text = allocate_for (path, *length / 2, error);
  char *end = text;
  GIConv converter;
  int cause = EILSEQ;

  if (text == NULL)
    return NULL;
  converter = g_iconv_open ("UTF-8", "UTF-16");
  if (converter != (GIConv) -1)
    {
      cause = convert (converter, contents, *length, &end);
      g_iconv_close (converter);
    }
  /* EINVAL is half a character at the end, where the file or our reading was cut short. */
  if (cause != 0 && cause != EINVAL)
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "%s: the file is broken UTF-16; save it as UTF-8", path);
  *end = '\0';
  *length = end - text;
  return g_steal_pointer (&text);
}

/* Where the first line ends in LF, a lone CR is part of a line, as in a progress bar or a string.
 */
static void
unify_line_ends (char *text, gsize *length)
{
  const char *end = text + *length;
  char *out = memchr (text, '\r', *length);
  gboolean cr_ends_lines;

  if (out == NULL)
    return;
  cr_ends_lines = memchr (text, '\n', out - text) == NULL && out[strspn (out, "\r")] != '\n';
  for (const char *c = out; c < end; c++)
    if (*c == '\r' && c[1] == '\n')
      continue;
    else if (*c == '\r' && cr_ends_lines)
      *out++ = '\n';
    /* Text that went through two conversions has CR CR LF. */
    else if (*c != '\r' || c[1] != '\r' || c[2] != '\n')
      *out++ = *c;
  *out = '\0';
  *length = out - text;
}

char *
anf_text_file_read_bytes (const char *path, gsize limit, gsize *length, GError **error)
{
  g_autofree char *text = anf_file_read (path, limit, length, error);

  if (text != NULL && is_unmarked_utf16 (text, *length))
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "%s: the file is UTF-16 without a byte order mark; save it as UTF-8, as "
                          "'iconv -f UTF-16%s -t UTF-8' does",
                          path, *text == '\0' ? "BE" : "LE");
  if (text != NULL && is_utf16 (text) && *length == limit)
    {
      g_free (text);
      text = anf_file_read (path, 2 * limit, length, error);
    }
  if (text != NULL && is_utf16 (text))
    {
      g_autofree char *wide = text;

      text = from_utf16 (path, wide, length, error);
    }
  if (text == NULL)
    return NULL;
  if (g_str_has_prefix (text, "\xef\xbb\xbf"))
    {
      *length -= 3;
      memmove (text, text + 3, *length + 1);
    }
  unify_line_ends (text, length);
  return g_steal_pointer (&text);
}

/* Dumps are nearly all ASCII, which this passes many times faster than g_utf8_validate(). */
static gboolean
is_utf8 (const char *text, gsize length)
{
  guint64 word;

  for (; length >= sizeof word; text += sizeof word, length -= sizeof word)
    {
      memcpy (&word, text, sizeof word);
      if (word & G_GUINT64_CONSTANT (0x8080808080808080))
        break;
    }
  return g_utf8_validate_len (text, length, NULL);
}

static gsize
line_length (const char *text, const char *end)
{
  const char *newline = memchr (text, '\n', end - text);

  return (newline != NULL ? newline + 1 : end) - text;
}

/* Some common words in GBK are valid UTF-8 too: 学习 reads as ѧϰ. A lone letter is more likely an
 * é. */
static gboolean
may_be_chinese (const char *utf8, gsize length)
{
  const guchar *bytes = (const guchar *) utf8;
  gboolean has_word = FALSE;

  for (gsize i = 0; i < length; i++)
    if (bytes[i] >= 0xe0 || (bytes[i] >= 0x80 && bytes[i] < 0xa1))
      return FALSE;
    else
      has_word |= i >= 2 && bytes[i] >= 0xc0 && bytes[i - 2] >= 0xc0;
  return has_word;
}

/* Whether some line can only be GBK. @room is scratch. */
static gboolean
has_gbk_line (GIConv converter, const char *text, const char *end, char *room)
{
  for (gsize length; text < end; text += length)
    {
      length = line_length (text, end);
      if (!is_utf8 (text, length) && convert (converter, text, length, &(char *){ room }) == 0)
        return TRUE;
    }
  return FALSE;
}

/* A compiler copies source lines into its dump as they are, so one file may have both encodings. */
static char *
convert_odd_lines (GIConv converter, const char *text, const char *end, char *out)
{
  gboolean has_gbk = has_gbk_line (converter, text, end, out);

  for (gsize length; text < end; text += length)
    {
      char *start = out;

      length = line_length (text, end);
      if ((is_utf8 (text, length) && !(has_gbk && may_be_chinese (text, length)))
          || convert (converter, text, length, &out) != 0)
        out = mempcpy (start, text, length);
    }
  *out = '\0';
  return out;
}

char *
anf_text_file_read (const char *path, gsize limit, gsize *length, GError **error)
{
  g_autofree char *text = anf_text_file_read_bytes (path, limit, length, error);
  GIConv converter;
  char *converted;

  if (text == NULL || is_utf8 (text, *length))
    return g_steal_pointer (&text);
  converter = g_iconv_open ("UTF-8", "GBK");
  if (converter == (GIConv) -1)
    return g_steal_pointer (&text);
  converted = allocate_for (path, *length, error);
  if (converted != NULL)
    *length = convert_odd_lines (converter, text, text + *length, converted) - converted;
  g_iconv_close (converter);
  return converted;
}
