/* Which snapshots of two dumps show the same stage. */
#pragma once

#include "dump/folder.h"

/* One of the two is NULL for a stage that only the other dump has. */
typedef struct
{
  const AnfSnapshot *a;
  const AnfSnapshot *b;
} AnfStagePair;

/* An array of AnfStagePair with every snapshot of both dumps, each dump's in its order as far as
 * the two agree. */
GArray *anf_dumps_pair_stages (const AnfDump *a, const AnfDump *b);

/* The snapshot of @other that shows the stage of @snapshot, or NULL. A lone file goes with any
 * stage. */
const AnfSnapshot *anf_dump_find_same_stage (const AnfDump *other, const AnfDump *dump,
                                             const AnfSnapshot *snapshot);
