/* What the parts of the ONNX reader share. */
#pragma once

#include "core/error.h"
#include "dump/model.pb-c.h"
#include "ir/build.h"
#include "ir/op.h"

/* Fails, naming the type, if we have none like it. */
AnfDType anf_onnx_dtype (gint64 number, GError **error);
AnfTensor *anf_onnx_tensor (const Anf__Onnx__Tensor *proto, const char *model_path, GError **error);

/* One ONNX node on its way in. */
typedef struct
{
  AnfGraph *graph;
  gint64 opset;
  const Anf__Onnx__Node *proto;
  GPtrArray *args; /* of AnfNode, or NULL where one is left out */
} AnfOnnxNode;

gboolean anf_onnx_supports (const Anf__Onnx__Node *proto);

/* Adds the nodes that compute the first output, in today's meaning of our ops, and returns the
 * last. Errors give only the cause. */
AnfNode *anf_onnx_translate (AnfOnnxNode *node, GError **error);

/* Protocol buffers leave out empty strings. */
static inline const char *
anf_onnx_text (const char *text)
{
  return text != NULL ? text : "";
}

static inline gboolean
anf_onnx_is_default_domain (const char *domain)
{
  return *anf_onnx_text (domain) == '\0' || g_str_equal (domain, "ai.onnx");
}
