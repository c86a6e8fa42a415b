#include "dump/dot/escape.h"

#include "core/text.h"

typedef struct
{
  const char *backslash;
  const char *newline;
} Spelling;

static void
append_character (const char *character, const Spelling *spelling, GString *out)
{
  gunichar code = g_utf8_get_char (character);

  if (code == '\\')
    g_string_append (out, spelling->backslash);
  else if (code == '\n')
    g_string_append (out, spelling->newline);
  else if (code == '&')
    g_string_append (out, "&amp;");
  else if (code == '<')
    g_string_append (out, "&lt;");
  else if (code == '>')
    g_string_append (out, "&gt;");
  else if (code == '"')
    g_string_append (out, "&quot;");
  else if (code == 0xfffe || code == 0xffff) /* valid in UTF-8, but not in XML */
    g_string_append (out, "\ufffd");
  else
    g_string_append_unichar (out, code);
}

static void
append_escaped (const char *text, guint max_chars, const Spelling *spelling, GString *out)
{
  g_autofree char *printable = anf_text_printable (text);
  const char *next = printable;

  for (guint n_chars = 1; *next != '\0'; next = g_utf8_next_char (next), n_chars++)
    {
      if (n_chars == max_chars && *g_utf8_next_char (next) != '\0')
        {
          g_string_append (out, "…");
          return;
        }
      append_character (next, spelling, out);
    }
}

void
anf_escape_html (const char *text, guint max_chars, GString *out)
{
  /* Graphviz expands \N and \G even in HTML labels. */
  append_escaped (text, max_chars, &(Spelling){ "\\\\", "<br/>" }, out);
}

void
anf_escape_tooltip (const char *text, guint max_chars, GString *out)
{
  /* Tooltips are unescaped twice: for \n, and then for \N and \G. */
  append_escaped (text, max_chars, &(Spelling){ "\\\\\\\\", "\\n" }, out);
}
