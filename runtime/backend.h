/* What the passes and the executor ask of a device. */
#pragma once

#include "ir/op.h"

typedef struct
{
  const char *name;

  /* The tensors' memory is in the layouts that @call states. @result is not empty. @scratch is NULL
   * if none was asked for. */
  gboolean (*run) (gconstpointer state, const AnfCall *call, gpointer scratch, AnfTensor *result,
                   GError **error);

  /* Does what can be done once, such as packing weights. The state is for g_free(). May be NULL. */
  gboolean (*prepare) (const AnfNode *node, gpointer *state, GError **error);

  /* The bytes of working memory that it needs while it runs. May be NULL. */
  gint64 (*measure_scratch) (const AnfNode *node);
} AnfKernel;

typedef struct
{
  /* Whether @node would be faster with its images in NHWC. */
  gboolean (*prefers_nhwc) (const AnfNode *node);

  /* NULL for a node that the executor runs itself: views, control flow, and a fused group that must
   * be run as a call. */
  const AnfKernel *(*choose_kernel) (const AnfNode *node);

  /* The kernel's name with its variant, for snapshots: "conv-avx2". */
  char *(*describe_kernel) (const AnfKernel *kernel);

  /* Whether @gemm would be faster as a plain product, with its scales and its addend apart. */
  gboolean (*wants_gemm_split) (const AnfNode *gemm);
} AnfBackend;

extern const AnfBackend anf_cpu_backend;
