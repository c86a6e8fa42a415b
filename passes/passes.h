/* The passes themselves, for the table and for each other. */
#pragma once

#include "core/error.h"
#include "passes/pass.h"

AnfPassFunc anf_pass_parse, anf_pass_inline, anf_pass_simplify, anf_pass_fold_constants,
    anf_pass_cse, anf_pass_dce, anf_pass_fold_batchnorm, anf_pass_specialize,
    anf_pass_fuse_epilogue, anf_pass_layout, anf_pass_memory_alloc, anf_pass_execute;
AnfPassFunc anf_pass_merge_linear, anf_pass_fuse_patterns, anf_pass_dispatch;

/* Computes a node that depends on no input. */
extern const AnfRule anf_rule_fold;

/* Replaces @node, a call or an If, with the body of @callee, one of its graphs. The new CNodes are
 * added to @clones, which may be NULL. */
void anf_inline_graph (AnfRewriter *rewriter, const char *rule, AnfNode *node,
                       const AnfGraph *callee, GPtrArray *clones);
