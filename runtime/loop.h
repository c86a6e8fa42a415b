/* What the interpreter and the executor share about loops. */
#pragma once

#include "ir/graph.h"

/* Rows gathered for a stacked output. */
typedef struct
{
  AnfTensorType row;
  gint64 n_rows;
  gint64 capacity;
  AnfDevice device;
  AnfTensor *buffer;
  GPtrArray *ragged; /* has the rows instead, on the CPU, if they may differ in size */
} AnfStack;

gboolean anf_stack_push (AnfStack *stack, const AnfTensor *row, GError **error);

/* Takes the rows out. If there are none, the shape comes from @declared, with 0 for open sizes. */
AnfTensor *anf_stack_finish (AnfStack *stack, const AnfTensorType *declared, GError **error);

/* Stacks one or more @rows, filling each up with zeros to the largest size on each axis. */
AnfTensor *anf_stack_rows (GPtrArray *rows, GError **error);

#define ANF_LARGEST_FORESEEN_BYTES 1024

/* The type of @loop where it makes no trip on @passed, with the sizes of its outputs' rows as far
 * as they can be told. */
AnfType *anf_loop_foresee_type (const AnfNode *loop, const AnfTensor *const *passed);

/* An empty stack for each result of @loop, in an array that clears them. */
GArray *anf_stacks_new (const AnfNode *loop);

/* Checks that @sequence has @n_rows rows, or sets that if it is still negative. */
gboolean anf_sequence_check (const AnfTensor *sequence, gint64 *n_rows, GError **error);

/* Makes @row describe a row of @sequence, in its memory. */
void anf_sequence_row (const AnfTensor *sequence, gint64 index, AnfTensor *row);
