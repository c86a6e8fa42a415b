/* Configs may have been edited by hand. */
#pragma once

#include "ir/rewriter.h"

/* Checks each config against its port, and gives it the grid that follows from its governor's. */
gboolean anf_follow_links (AnfRewriter *rewriter, GError **error);
