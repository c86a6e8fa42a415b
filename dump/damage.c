#include "dump/damage.h"

#include "ir/build.h"

#define LONGEST_QUOTED 60

void
anf_damage_report_skipped (AnfModule *module, guint line, const char *text, gsize length)
{
  g_autofree char *valid = g_utf8_make_valid (text, MIN (length, LONGEST_QUOTED));

  anf_module_warn (module, line, "skipped text that is torn or not understood: %s%s", valid,
                   length > LONGEST_QUOTED ? "..." : "");
}

void
anf_damage_report_torn (AnfModule *module, guint line, const char *sign)
{
  anf_module_warn (module, line, "the file is torn or cut short: %s", sign);
  module->is_torn = TRUE;
}

char *
anf_damage_replace_nuls (AnfModule *module, const char *contents, gsize length)
{
  guint line = 1;
  char *copy;

  if (memchr (contents, '\0', length) == NULL)
    return NULL;
  for (const char *at = contents; *at != '\0'; at++)
    line += *at == '\n';
  anf_module_warn (module, line, "the file is damaged: NUL bytes from here on are read as '?'");
  copy = g_memdup2 (contents, length);
  for (gsize i = 0; i < length; i++)
    if (copy[i] == '\0')
      copy[i] = '?';
  return copy;
}
