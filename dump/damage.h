/* How the readers of other compilers' text report a damaged file. */
#pragma once

#include "ir/graph.h"

/* Warns that @text, which is on @line, was passed over. */
void anf_damage_report_skipped (AnfModule *module, guint line, const char *text, gsize length);

/* Warns, and marks @module as torn. @sign says what shows it. */
void anf_damage_report_torn (AnfModule *module, guint line, const char *sign);

/* A crash can leave NULs in a file, and our strings would end there. Warns and returns a copy
 * without them, or NULL if there are none. */
char *anf_damage_replace_nuls (AnfModule *module, const char *contents, gsize length);
