/* The few snapshots of a dump that were read last, for going through it in order. Most passes
 * change nothing, and files with the same bytes give the same module, which is parsed once. */
#pragma once

#include "debug/diff.h"
#include "dump/folder.h"

typedef struct _AnfShelf AnfShelf;

AnfShelf *anf_shelf_new (void);
void anf_shelf_free (AnfShelf *shelf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfShelf, anf_shelf_free)

/* A reference. Its path may be that of an equal file. */
AnfModule *anf_shelf_read (AnfShelf *shelf, const AnfSnapshot *snapshot, GError **error);

/* NULL if the two files are the same, or if one can't be read. */
AnfDiff *anf_shelf_diff (AnfShelf *shelf, const AnfSnapshot *before, const AnfSnapshot *after);
