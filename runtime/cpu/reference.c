/* The ops' reference kernels, for the calls that no tuned one serves. */
#include "runtime/cpu/kernels.h"

#include "ir/ops/integer.h"

static gboolean
run_plain (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  return call->op->eval (call, result, error);
}

static gint64
measure_plain (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  return call->op->measure_scratch != NULL ? call->op->measure_scratch (call, result) : 0;
}

/* The result and the images in the plain layout, and then the op's own scratch. */
static gint64
measure_nhwc (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  gint64 bytes = anf_align (anf_tensor_type_bytes (result));

  for (guint i = 0; i < call->n_args; i++)
    if (call->args[i].type.layout != ANF_LAYOUT_PLAIN)
      bytes += anf_align (anf_tensor_type_bytes (&call->args[i].type));
  return bytes + measure_plain (node, call, result);
}

static AnfTensor
take_scratch (AnfCall *call, const AnfTensor *like)
{
  AnfTensor tensor = *like;

  tensor.data = call->scratch;
  call->scratch = (char *) call->scratch + anf_align (anf_tensor_bytes (like));
  return tensor;
}

static gboolean
run_nhwc (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfOperand args[ANF_INTEGER_MAX_ARGS];
  AnfTensor images[ANF_INTEGER_MAX_ARGS];
  AnfCall plain = { call->op, call->attrs, call->n_args, args, .scratch = call->scratch };
  AnfTensor y = take_scratch (&plain, result);

  g_assert (call->n_args <= ANF_INTEGER_MAX_ARGS);
  for (guint i = 0; i < call->n_args; i++)
    {
      args[i] = call->args[i];
      if (args[i].type.layout == ANF_LAYOUT_PLAIN)
        continue;
      images[i] = take_scratch (&plain, args[i].value);
      anf_cpu_change_layout (args[i].value, args[i].type.layout, images[i].data);
      args[i].value = &images[i];
      args[i].type.layout = ANF_LAYOUT_PLAIN;
    }
  if (!call->op->eval (&plain, &y, error))
    return FALSE;
  anf_cpu_change_layout (&y, ANF_LAYOUT_PLAIN, result->data);
  return TRUE;
}

const AnfKernel anf_cpu_reference_kernel = { "reference", run_plain, NULL, measure_plain };
const AnfKernel anf_cpu_nhwc_reference_kernel = { "reference", run_nhwc, NULL, measure_nhwc };
