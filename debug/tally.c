#include "debug/tally.h"

#include "core/file.h"

void
anf_tally_update (AnfTally *tally, const AnfSnapshot *snapshot, AnfShelf *shelf)
{
  const AnfSnapshot *previous = snapshot->is_part ? NULL : snapshot->previous;
  AnfTally fresh = { ANF_TALLY_UNREADABLE,
                     .stamps = { anf_file_stamp (snapshot->path),
                                 previous != NULL ? anf_file_stamp (previous->path) : 0 } };
  g_autoptr (AnfModule) before = NULL;
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (AnfDiff) diff = NULL;

  if (tally->kind != ANF_TALLY_PENDING
      && memcmp (tally->stamps, fresh.stamps, sizeof fresh.stamps) == 0)
    return;
  *tally = fresh;
  before = previous != NULL ? anf_shelf_read (shelf, previous, NULL) : NULL;
  module = anf_shelf_read (shelf, snapshot, NULL);
  if (module == NULL)
    return;
  tally->n_cnodes = anf_module_count_cnodes (module);
  tally->n_warnings = module->warnings->len;
  tally->kind = module->failure != NULL ? ANF_TALLY_FAILED
                : before == NULL        ? ANF_TALLY_SIZE
                                        : ANF_TALLY_UNCHANGED;
  if (tally->kind != ANF_TALLY_UNCHANGED || before == module)
    return;
  diff = anf_diff_new (before, module, NULL);
  tally->kind = anf_diff_is_empty (diff) ? ANF_TALLY_UNCHANGED : ANF_TALLY_CHANGED;
  tally->n_added = diff->added->len;
  tally->n_removed = diff->removed->len;
  tally->n_changed = diff->changed->len;
}
