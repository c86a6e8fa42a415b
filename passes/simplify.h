/* The rules of simplify that are about moving data. */
#pragma once

#include "passes/conditions.h"

extern const AnfRule anf_shape_rules[];
extern const guint anf_n_shape_rules;

/* Applies those of them that remove a copy, once sizes show it to be needless. */
gboolean anf_drop_needless_copies (AnfRewriter *rewriter, GError **error);
