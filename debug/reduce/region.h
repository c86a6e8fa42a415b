/* The nodes that one rewrite is about, on both sides of a stage. */
#pragma once

#include "debug/reduce/cut.h"
#include "debug/run/claims.h"

typedef struct
{
  AnfCut before, after; /* with the same inputs */
} AnfRewriteRegion;

/* From @new_root and the @old_root that it should equal, back to values that both snapshots have.
 * Without @claims, it is the two nodes alone, with their arguments paired in order. Fails if the
 * two sides have no such values in common. Clear it either way. */
gboolean anf_rewrite_region_find (AnfRewriteRegion *region, const AnfRecord *before,
                                  const AnfClaims *claims, const AnfNode *old_root,
                                  const AnfNode *new_root);
void anf_rewrite_region_clear (AnfRewriteRegion *region);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfRewriteRegion, anf_rewrite_region_clear)
