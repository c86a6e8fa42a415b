/* How the interpreter runs Grad: it notes what it computes from the tensors that a gradient is
 * asked for, and then goes back through those notes. Tensors are told apart by their address. */
#pragma once

#include "runtime/observer.h"

/* The tape of the innermost Grad that is running. Each function takes NULL for none, and also
 * writes on the tapes around it, so going back through an inner one has a gradient in turn. */
typedef struct _AnfTape AnfTape;

/* @observer, here and below, may be NULL. */
AnfTape *anf_tape_new (AnfTape *outer, AnfObserver *observer);
void anf_tape_free (AnfTape *tape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfTape, anf_tape_free)

/* A tensor with the contents of @tensor, whose gradient is asked for. */
AnfTensor *anf_tape_watch (AnfTape *tape, AnfTensor *tensor);

/* anf_call_evaluate(), for @node. */
AnfTensor *anf_tape_compute (AnfTape *tape, AnfObserver *observer, const AnfNode *node,
                             const AnfCall *call, GError **error);

/* The rows of @whole, in its memory. */
GPtrArray *anf_tape_split (AnfTape *tape, const AnfNode *node, AnfTensor *whole);
void anf_tape_note_stacking (AnfTape *tape, const AnfNode *node, GPtrArray *rows, AnfTensor *whole);

/* Adds to @gradients that of the sum of @loss for each of @watched. */
gboolean anf_tape_differentiate (AnfTape *tape, const AnfNode *node, AnfTensor *loss,
                                 GPtrArray *watched, GPtrArray *gradients, GError **error);
