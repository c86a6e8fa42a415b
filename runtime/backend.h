/* What the passes and the executor ask of a device. */
#pragma once

#include "ir/op.h"

typedef struct
{
  const char *name;

  /* Does what can be done once, such as packing weights. The state is for g_free(). May be NULL. */
  gboolean (*prepare) (const AnfCall *call, gpointer *state, GError **error);

  /* The tensors' memory is in the layouts that @call states. @result is not empty. */
  gboolean (*run) (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error);
} AnfKernel;

typedef struct
{
  /* Whether @node would be faster with its images in NHWC. */
  gboolean (*prefers_nhwc) (const AnfNode *node);

  /* For a CNode whose op has a reference kernel. There is one for each such node. */
  const AnfKernel *(*choose_kernel) (const AnfNode *node);

  /* The kernel's name with its variant, for snapshots: "conv-avx2". */
  char *(*describe_kernel) (const AnfKernel *kernel);

  /* Whether @gemm would be faster as a plain product, with its scales and its addend apart. */
  gboolean (*wants_gemm_split) (const AnfNode *gemm);
} AnfBackend;

extern const AnfBackend anf_cpu_backend;
