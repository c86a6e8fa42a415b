/* Merging branches and loops by what their graphs compute. */
#pragma once

#include "ir/rewriter.h"

/* Those of one graph that have been seen. */
typedef struct _AnfTwins AnfTwins;

AnfTwins *anf_twins_new (void);
void anf_twins_free (AnfTwins *twins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfTwins, anf_twins_free)

/* Merges @node, a branch or a loop with readers and no effects, with an earlier twin. Returns
 * whether it had one. Readers of either may be replaced. */
gboolean anf_twins_merge (AnfTwins *twins, AnfRewriter *rewriter, AnfNode *node);
