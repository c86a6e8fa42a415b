/* Users' kernels, which the executor runs in place of ours. They last as long as the process. */
#pragma once

#include "runtime/backend.h"

/* The caller lets one thread in at a time. */
gboolean anf_custom_kernel_add (const char *name, const AnfOp *op, AnfDType dtype,
                                AnfKernelFunc func, gpointer data, GError **error);

/* The one that serves @node, which is typed, or NULL. It knows only its op and the plain layout, so
 * the passes neither fuse such a node nor change its layout. */
const AnfKernel *anf_custom_kernel_for (const AnfNode *node);
gboolean anf_kernel_is_custom (const AnfKernel *kernel);

/* Their names, for a compilation's fingerprint. */
void anf_custom_kernels_append (GString *out);
