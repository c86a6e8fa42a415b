/* Between the executor's tensors, in any layout and on any device, and the interpreter's. */
#pragma once

#include "ir/op.h"

/* A copy on the CPU, in the plain layout. */
AnfTensor *anf_plain_copy (const AnfTensor *tensor, AnfLayout layout, GError **error);

/* The way back, into a @tensor of the same type. */
gboolean anf_plain_write (const AnfTensor *plain, AnfTensor *tensor, AnfLayout layout,
                          GError **error);

/* The same for each argument of @call of @node, with NULL for those that are no value. */
GPtrArray *anf_plain_copy_args (const AnfNode *node, const AnfCall *call, GError **error);
