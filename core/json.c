#include "core/json.h"

#define MAX_NESTING 64

static void
skip_blanks (AnfJson *json)
{
  while (json->next < json->end && g_ascii_isspace (*json->next))
    json->next++;
}

static gboolean
accept_here (AnfJson *json, const char *token)
{
  gssize length = strlen (token);

  if (json->end - json->next < length || memcmp (json->next, token, length) != 0)
    return FALSE;
  json->next += length;
  return TRUE;
}

gboolean
anf_json_accept (AnfJson *json, const char *token)
{
  skip_blanks (json);
  return accept_here (json, token);
}

gboolean
anf_json_is_done (AnfJson *json)
{
  skip_blanks (json);
  return json->next == json->end;
}

static gboolean
read_code_unit (AnfJson *json, gunichar2 *unit)
{
  *unit = 0;
  if (!accept_here (json, "\\u"))
    return FALSE;
  for (guint i = 0; i < 4; i++)
    {
      if (json->next == json->end || !g_ascii_isxdigit (*json->next))
        return FALSE;
      *unit = *unit << 4 | g_ascii_xdigit_value (*json->next++);
    }
  return TRUE;
}

static gboolean
read_escape (AnfJson *json, GString *out)
{
  static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  const char *letter = json->end - json->next > 1 ? strchr (letters, json->next[1]) : NULL;
  gunichar2 high, low;

  if (letter != NULL && *letter != '\0')
    {
      g_string_append_c (out, meanings[letter - letters]);
      json->next += 2;
      return TRUE;
    }
  if (!read_code_unit (json, &high))
    return FALSE;
  if (high < 0xd800 || high > 0xdfff)
    g_string_append_unichar (out, high);
  else if (high < 0xdc00 && read_code_unit (json, &low) && low >= 0xdc00 && low <= 0xdfff)
    g_string_append_unichar (out, 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00));
  else
    return FALSE;
  return TRUE;
}

gboolean
anf_json_read_string (AnfJson *json, GString *out)
{
  g_string_truncate (out, 0);
  if (!anf_json_accept (json, "\""))
    return FALSE;
  while (json->next < json->end && *json->next != '"' && (guchar) *json->next >= ' ')
    if (*json->next != '\\')
      g_string_append_c (out, *json->next++);
    else if (!read_escape (json, out))
      return FALSE;
  return accept_here (json, "\"");
}

static gboolean
read_size (AnfJson *json, gint64 *size)
{
  const char *start;

  skip_blanks (json);
  *size = 0;
  for (start = json->next; json->next < json->end && g_ascii_isdigit (*json->next); json->next++)
    if (__builtin_mul_overflow (*size, 10, size)
        || __builtin_add_overflow (*size, *json->next - '0', size))
      return FALSE;
  return json->next > start;
}

gboolean
anf_json_read_sizes (AnfJson *json, gint64 *sizes, guint most, guint *count)
{
  *count = 0;
  if (!anf_json_accept (json, "["))
    return FALSE;
  if (anf_json_accept (json, "]"))
    return TRUE;
  do
    {
      gint64 size;

      if (!read_size (json, &size))
        return FALSE;
      if (*count < most)
        sizes[*count] = size;
      ++*count;
    }
  while (anf_json_accept (json, ","));
  return anf_json_accept (json, "]");
}

/* A number, true, false or null. */
static gboolean
skip_word (AnfJson *json)
{
  const char *start = json->next;

  if (accept_here (json, "true") || accept_here (json, "false") || accept_here (json, "null"))
    return TRUE;
  while (json->next < json->end && *json->next != '\0' && strchr ("0123456789+-.eE", *json->next))
    json->next++;
  return json->next > start;
}

static gboolean
skip_value (AnfJson *json, GString *scratch, guint depth)
{
  gboolean is_object = anf_json_accept (json, "{");
  const char *closing = is_object ? "}" : "]";

  if (!is_object && !accept_here (json, "["))
    return skip_word (json) || anf_json_read_string (json, scratch);
  if (anf_json_accept (json, closing))
    return TRUE;
  do
    if (depth == MAX_NESTING
        || (is_object && !(anf_json_read_string (json, scratch) && anf_json_accept (json, ":")))
        || !skip_value (json, scratch, depth + 1))
      return FALSE;
  while (anf_json_accept (json, ","));
  return anf_json_accept (json, closing);
}

gboolean
anf_json_skip_value (AnfJson *json)
{
  g_autoptr (GString) scratch = g_string_new (NULL);

  return skip_value (json, scratch, 0);
}

void
anf_json_append_string (GString *out, const GString *text)
{
  g_string_append_c (out, '"');
  for (gsize i = 0; i < text->len; i++)
    {
      guchar byte = text->str[i];

      if (byte < ' ' || byte == '"' || byte == '\\')
        g_string_append_printf (out, "\\u%04x", byte);
      else
        g_string_append_c (out, byte);
    }
  g_string_append_c (out, '"');
}
