/* Finding the memory plans of a dump, in its snapshots or in tables beside them. */
#pragma once

#include "dump/folder.h"

typedef struct
{
  AnfMemoryPlan *plan;
  char *file;    /* the path from the dump's folder */
  char *section; /* of the dump, that a table is about; or NULL */
} AnfFoundPlan;

/* The AnfFoundPlans of @spec: a folder, a snapshot, DUMP:N or a table. There is at least one. The
 * first is the one to show, and alone is tied to its nodes: the last snapshot that has a plan, or
 * the table with the largest arena. */
GPtrArray *anf_plans_find (const char *spec, GError **error);

/* The plan for @module, which was read from @snapshot, tied to its nodes. NULL without an error if
 * it has none. The module is not changed. */
AnfMemoryPlan *anf_plans_read (const AnfDump *dump, const AnfSnapshot *snapshot, AnfModule *module,
                               GError **error);

/* The other snapshot that should have a plan and is nearest to @snapshot, or NULL. It parses no
 * file. */
const AnfSnapshot *anf_plans_find_nearest (const AnfDump *dump, const AnfSnapshot *snapshot);
