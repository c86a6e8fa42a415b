#include "dump/dot/unescape.h"

#include <string.h>

/* Returns what follows the character or the entity at @text. */
static const char *
append_character (const char *text, GString *out)
{
  static const char *const entities[][2] = {
    { "&amp;", "&" },   { "&lt;", "<" },   { "&gt;", ">" },
    { "&quot;", "\"" }, { "&apos;", "'" }, { "&nbsp;", " " },
  };

  for (guint i = 0; *text == '&' && i < G_N_ELEMENTS (entities); i++)
    if (strncmp (text, entities[i][0], strlen (entities[i][0])) == 0)
      {
        g_string_append (out, entities[i][1]);
        return text + strlen (entities[i][0]);
      }
  if (text[0] == '&' && text[1] == '#')
    {
      gboolean is_hex = g_ascii_tolower (text[2]) == 'x';
      char *end;
      guint64 code = g_ascii_strtoull (text + 2 + is_hex, &end, is_hex ? 16 : 10);

      if (*end == ';' && code > 0 && code <= G_MAXINT && g_unichar_validate (code))
        {
          g_string_append_unichar (out, code);
          return end + 1;
        }
    }
  g_string_append_c (out, *text);
  return text + 1;
}

static gboolean
is_tag (const char *text, const char *name)
{
  return g_ascii_strncasecmp (text + 1, name, strlen (name)) == 0
         && !g_ascii_isalpha (text[1 + strlen (name)]);
}

char *
anf_unescape_html (const char *html)
{
  GString *out = g_string_new (NULL);

  while (*html != '\0')
    if (*html == '<')
      {
        if (is_tag (html, "/tr") && out->len > 0 && out->str[out->len - 1] == '\t')
          g_string_truncate (out, out->len - 1);
        if (is_tag (html, "br") || is_tag (html, "/tr") || is_tag (html, "/td"))
          g_string_append_c (out, is_tag (html, "/td") ? '\t' : '\n');
        html += strcspn (html, ">");
        html += *html != '\0';
      }
    else if (*html == '\n' || *html == '\t')
      html++;
    else
      html = append_character (html + (html[0] == '\\' && html[1] == '\\'), out);
  return g_string_free (out, FALSE);
}

char *
anf_unescape_label (const char *label, const char *name, gboolean is_record)
{
  GString *out = g_string_new (NULL);
  guint n_names = 0;

  while (*label != '\0')
    if (label[0] == '\\' && label[1] != '\0')
      {
        /* A long name, repeated often, would fill the memory. */
        if (label[1] == 'N' && n_names++ < 4)
          g_string_append (out, name);
        else
          g_string_append_c (out, strchr ("nlr", label[1]) != NULL ? '\n' : label[1]);
        label += 2;
      }
    else if (is_record && *label == '<')
      {
        label += strcspn (label, ">");
        label += *label != '\0';
      }
    else if (is_record && strchr ("{|}", *label) != NULL)
      {
        g_string_append_c (out, '\n');
        label++;
      }
    else
      label = append_character (label, out);
  return g_string_free (out, FALSE);
}

char *
anf_unescape_tooltip (const char *tooltip)
{
  GString *out = g_string_new (NULL);

  while (*tooltip != '\0')
    if (strncmp (tooltip, "\\\\\\\\", 4) == 0)
      tooltip = append_character (tooltip + 3, out);
    else if (strncmp (tooltip, "\\n", 2) == 0)
      {
        g_string_append_c (out, '\n');
        tooltip += 2;
      }
    else
      tooltip = append_character (tooltip, out);
  return g_string_free (out, FALSE);
}
