/* The draft of what replaces a match, behind anfora.h's AnfRewrite and AnfValue. */
#pragma once

#include "ir/pattern.h"
#include "ir/rewriter.h"

struct _AnfValue
{
  AnfTensorType type;
  gint64 dims[ANF_MAX_RANK]; /* with -1 for a symbol too */
  AnfNode *node;             /* NULL until a drafted value has entered the graph */
  gboolean is_needed;

  AnfTensor *constant;
  const AnfOp *op;
  AnfAttrs *attrs;
  char *attrs_text; /* made when it is asked for */
  GPtrArray *args;  /* of a drafted op; NULL for one that is left out */
};

struct _AnfRewrite
{
  AnfRewriter *rewriter;
  AnfNode *root;
  const AnfPattern *pattern;
  GPtrArray *values; /* each after its arguments */
  GError *mistake;   /* the first */
};

AnfRewrite anf_rewrite_begin (AnfRewriter *rewriter, AnfNode *root, const AnfPattern *pattern);
void anf_rewrite_clear (AnfRewrite *rewrite);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfRewrite, anf_rewrite_clear)

/* anf_rewrite_add_op(), for a caller that has the op and the attributes. */
AnfValue *anf_rewrite_add_call (AnfRewrite *rewrite, const AnfOp *op, const AnfAttrs *attrs,
                                AnfValue *const *args, guint n_args);

/* Adds the nodes that @result needs to the graph, and returns its own. It changes nothing and
 * returns NULL if it declines, or finds a mistake. */
AnfNode *anf_rewrite_commit (AnfRewrite *rewrite, AnfValue *result);
