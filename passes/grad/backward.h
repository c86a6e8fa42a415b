/* Going through a forward copy from its end, and writing the gradients of its values. */
#pragma once

#include "passes/grad/draft.h"

/* What only a branch or a loop reads has no gradient if that doesn't run. Zeros would not do, as
 * they turn into NaN on their way through an infinite derivative. */
typedef struct
{
  AnfNode *value;     /* NULL if there is none at all */
  AnfNode *condition; /* whether there is one on this run, or NULL if there always is */
  gboolean is_stray;  /* without the condition, the value may be other than zeros */
} AnfGradient;

typedef struct
{
  AnfGraphDraft *forward;
  AnfGraphDraft
      *draft; /* the same, but for a loop's body, whose trips are gone through in another loop */
  GHashTable *varied;
  GHashTable *gradients; /* a forward node -> the AnfGradient so far for each of its tensors */

  /* Only for a loop's body. */
  GHashTable *fetched; /* a forward value -> what stands for it in @draft */
  GHashTable *shapes;  /* a forward value -> its Shape, also forward */
  GArray *loans;       /* of AnfLoan */
} AnfBackward;

/* A parameter of a backward body that stands for a value of the forward one. */
typedef struct
{
  AnfNode *parameter;
  AnfNode *value;
  guint result; /* of the forward loop, if that stacks the value */
} AnfLoan;

/* @forward has just been copied. @varied flags its parameters. */
AnfBackward anf_backward_new (AnfGraphDraft *forward, AnfGraphDraft *draft, const gboolean *varied);
void anf_backward_clear (AnfBackward *backward);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfBackward, anf_backward_clear)

/* A forward value, or only its shape, for backward nodes to read. */
AnfNode *anf_backward_fetch (AnfBackward *backward, AnfNode *value);
AnfNode *anf_backward_fetch_shape (AnfBackward *backward, AnfNode *value);

/* Cuts a row of a ragged output down to the size that the forward @value has. */
AnfNode *anf_backward_trim (AnfBackward *backward, AnfNode *row, AnfNode *value);

/* Adds @gradient to that of tensor @item of @node, if that is varied. */
void anf_backward_add (AnfBackward *backward, const AnfNode *node, guint item,
                       AnfGradient gradient);
AnfGradient *anf_backward_gradients_of (AnfBackward *backward, const AnfNode *node);

/* The value of @gradient, made to be zeros unless its condition holds. */
AnfNode *anf_backward_settle (AnfBackward *backward, AnfGradient *gradient);

/* And or Or of two conditions, of which NULL always holds. */
AnfNode *anf_backward_join_conditions (AnfBackward *backward, const AnfOp *op, AnfNode *a,
                                       AnfNode *b);

/* The gradient of @value, which is zeros if it has got none. */
AnfNode *anf_backward_total (AnfBackward *backward, AnfNode *value);

/* Takes the gradients that were added to the results back to the parameters. */
gboolean anf_backward_run (AnfBackward *backward, GError **error);

/* Flags what a branch or a loop passes, if it is both varied and useful. */
gboolean *anf_backward_find_active (AnfBackward *backward, const AnfNode *node);

gboolean anf_backward_through_if (AnfBackward *backward, AnfNode *node, GError **error);
gboolean anf_backward_through_loop (AnfBackward *backward, AnfNode *node, GError **error);
