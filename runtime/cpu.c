/* The CPU backend: which nodes the tuned kernels serve, and how they are called. */
#include "runtime/backend.h"

#include "ir/ops/rules.h"
#include "ir/ops/window.h"
#include "kernels/cpu/cpu.h"

static const float *
floats (const AnfCall *call, guint i)
{
  return anf_call_value (call, i) != NULL ? anf_call_value (call, i)->data : NULL;
}

static gboolean
is_conv (const AnfOp *op)
{
  return op == &anf_op_conv || op == &anf_op_fused_conv;
}

static AnfWeights
describe_weights (const AnfCall *call)
{
  const gint64 *dims = call->args[1].type.dims;
  const float *data = floats (call, 1);

  if (is_conv (call->op))
    {
      gint64 n_taps = dims[2] * dims[3];

      return (AnfWeights){ data,
                           dims[0],
                           dims[1],
                           n_taps,
                           anf_attrs_get_integer (call->attrs, "group", 1),
                           dims[1] * n_taps,
                           n_taps };
    }
  if (anf_attrs_get_integer (call->attrs, "transB", 0) != 0)
    return (AnfWeights){ data, dims[0], dims[1], 1, 1, dims[1], 1 };
  return (AnfWeights){ data, dims[1], dims[0], 1, 1, 1, dims[1] };
}

/* Weights that are not constant are packed on each run. */
static gboolean
pack_weights (const AnfCall *call, gpointer *packed, GError **error)
{
  AnfWeights weights;

  if (anf_call_value (call, 1) == NULL)
    return TRUE;
  weights = describe_weights (call);
  *packed = anf_cpu_pack (anf_isa_default (), &weights, error);
  return *packed != NULL;
}

static gboolean
run_product (gconstpointer packed, const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfEpilogue epilogue = { floats (call, 2), floats (call, ANF_EPILOGUE_ADDEND),
                           anf_epilogue_activation (call->attrs) == &anf_op_relu };
  g_autofree gpointer packed_now = NULL;

  if (packed == NULL && !pack_weights (call, &packed_now, error))
    return FALSE;
  if (packed == NULL)
    packed = packed_now;
  if (is_conv (call->op))
    {
      AnfWindow window = anf_call_window (call);

      anf_cpu_conv (anf_isa_default (), &window, floats (call, 0), packed, &epilogue, result->data);
    }
  else
    {
      AnfWeights weights = describe_weights (call);

      anf_cpu_gemm (anf_isa_default (), result->n_elements / weights.n_filters, weights.n_filters,
                    weights.n_channels, floats (call, 0), packed, &epilogue, result->data);
    }
  return TRUE;
}

static gboolean
run_pool (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfWindow window = anf_call_window (call);

  anf_cpu_pool (anf_isa_default (), &window, anf_call_pooling (call), floats (call, 0),
                result->data);
  return TRUE;
}

static gboolean
run_to_layout (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  gint64 channels = result->dims[1], pixels = result->dims[2] * result->dims[3];
  gboolean is_plain = anf_call_type (call, 0)->layout == ANF_LAYOUT_PLAIN;

  anf_cpu_transpose (result->dims[0], is_plain ? channels : pixels, is_plain ? pixels : channels,
                     floats (call, 0), result->data);
  return TRUE;
}

static gboolean
run_reference (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  return call->op->eval (call, result, error);
}

static const AnfKernel conv_kernel = { "conv", pack_weights, run_product };
static const AnfKernel gemm_kernel = { "gemm", pack_weights, run_product };
static const AnfKernel pool_kernel = { "pool", NULL, run_pool };
static const AnfKernel layout_kernel = { "transpose", NULL, run_to_layout };
static const AnfKernel reference_kernel = { "reference", NULL, run_reference };

/* An unscaled product by one matrix, with at most a bias for each column. */
static gboolean
is_simple_product (const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);
  const AnfTensorType *type = anf_node_tensor_type (node), *bias;

  if ((op != &anf_op_matmul && op != &anf_op_gemm && op != &anf_op_fused_gemm)
      || type->dtype != ANF_DTYPE_FLOAT32
      || anf_node_tensor_type (anf_node_arg (node, 1))->rank != 2
      || anf_attrs_get_integer (node->attrs, "transA", 0) != 0
      || anf_attrs_get_real (node->attrs, "alpha", 1) != 1)
    return FALSE;
  if (anf_node_arg (node, 2) == NULL)
    return TRUE;
  bias = anf_node_tensor_type (anf_node_arg (node, 2));
  return anf_attrs_get_real (node->attrs, "beta", 1) == 1 && bias->rank > 0 && type->dims[1] >= 0
         && bias->dims[bias->rank - 1] == type->dims[1]
         && anf_tensor_type_n_elements (bias) == type->dims[1];
}

static const AnfKernel *
choose_kernel (const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);
  AnfLayout layout = anf_node_tensor_type (node)->layout;

  if (op == &anf_op_to_layout && anf_node_tensor_type (anf_node_arg (node, 0))->layout != layout)
    return &layout_kernel;
  if (layout == ANF_LAYOUT_NHWC && op->nhwc_args != 0)
    return is_conv (op) ? &conv_kernel : &pool_kernel;
  return is_simple_product (node) ? &gemm_kernel : &reference_kernel;
}

static char *
describe_kernel (const AnfKernel *kernel)
{
  if (kernel == &reference_kernel || kernel == &layout_kernel)
    return g_strdup (kernel->name);
  return g_strconcat (kernel->name, "-", anf_isa_name (anf_isa_default ()), NULL);
}

static gboolean
prefers_nhwc (const AnfNode *node)
{
  return is_conv (anf_node_op (node)) && anf_node_tensor_type (node)->dtype == ANF_DTYPE_FLOAT32
         && anf_node_tensor_type (node)->rank == 4;
}

static gboolean
wants_gemm_split (const AnfNode *gemm)
{
  return anf_node_tensor_type (gemm)->dtype == ANF_DTYPE_FLOAT32 && !is_simple_product (gemm);
}

const AnfBackend anf_cpu_backend = { prefers_nhwc, choose_kernel, describe_kernel,
                                     wants_gemm_split };
