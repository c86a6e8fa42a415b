/* Convolutions and matrix products. Constant weights are packed once, and others on each run. */
#include "runtime/cpu/kernels.h"

#include "ir/ops/epilogue.h"
#include "ir/ops/window.h"
#include "kernels/reference/walk.h"

typedef struct
{
  gboolean has_activation;
  AnfMapStep activation;
  gboolean is_packed;
  _Alignas(ANF_ALIGNMENT) float packed[];
} Product;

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

/* Of a batch of matrices, this describes the first. */
static AnfWeights
describe_weights (const AnfCall *call)
{
  const AnfTensorType *type = &call->args[1].type;
  const gint64 *dims = type->dims, *matrix = dims + type->rank - 2;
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
    return (AnfWeights){ data, matrix[0], matrix[1], 1, 1, matrix[1], 1 };
  return (AnfWeights){ data, matrix[1], matrix[0], 1, 1, 1, matrix[1] };
}

static gboolean
has_fixed_weights (const AnfNode *node)
{
  const AnfTensor *weights = anf_node_constant (anf_node_arg (node, 1));

  return weights != NULL && (is_conv (anf_node_op (node)) || weights->rank == 2);
}

static gsize
packed_bytes (const AnfCall *call)
{
  AnfWeights weights = describe_weights (call);

  return anf_cpu_packed_bytes (anf_isa_default (), &weights);
}

static gint64
measure_scratch (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  return has_fixed_weights (node) ? 0 : (gint64) packed_bytes (call);
}

static gboolean
prepare (const AnfNode *node, gpointer *state, GError **error)
{
  g_auto (AnfCall) call = anf_call_of_node (node);
  g_autoptr (AnfAttrs) activation_attrs = anf_epilogue_activation_attrs (node->attrs);
  const AnfOp *activation = anf_epilogue_activation (node->attrs);
  Product *product = *state =
      anf_alloc (sizeof (Product) + (has_fixed_weights (node) ? packed_bytes (&call) : 0), error);

  if (product == NULL)
    return FALSE;
  *product =
      (Product){ .has_activation = activation != NULL, .is_packed = has_fixed_weights (node) };
  if (activation != NULL)
    product->activation = anf_cpu_step_of (activation, activation_attrs, activation->min_args);
  if (product->is_packed)
    {
      AnfWeights weights = describe_weights (&call);

      anf_cpu_pack (anf_isa_default (), &weights, product->packed);
    }
  return TRUE;
}

static AnfEpilogue
describe_epilogue (const Product *product, const AnfCall *call)
{
  AnfEpilogue epilogue = { floats (call, ANF_EPILOGUE_BIAS), floats (call, ANF_EPILOGUE_ADDEND) };

  epilogue.relu = product->has_activation && product->activation.kind == ANF_STEP_RELU;
  if (product->has_activation && !epilogue.relu)
    epilogue.activation = &product->activation;
  for (guint i = ANF_EPILOGUE_OPERANDS; i < call->n_args; i++)
    epilogue.operands[i - ANF_EPILOGUE_OPERANDS] = call->args[i].value;
  return epilogue;
}

/* Each matrix of @b is packed in turn, for the matrix of @a that it meets. */
static void
multiply_batches (const AnfCall *call, float *packed, AnfTensor *result)
{
  const AnfTensor *a = call->args[0].value, *b = call->args[1].value;
  AnfWeights weights = describe_weights (call);
  gint64 rows = a->dims[a->rank - 2], columns = weights.n_filters, depth = weights.n_channels;
  AnfWalk walk;

  anf_walk_init (&walk, result->rank - 2, result->dims);
  anf_walk_broadcast (&walk, 0, a->rank - 2, a->dims);
  anf_walk_broadcast (&walk, 1, b->rank - 2, b->dims);
  for (gint64 done = 0; done < result->n_elements; done += rows * columns, anf_walk_step (&walk))
    {
      weights.data = (const float *) b->data + walk.offsets[1] * depth * columns;
      anf_cpu_pack (anf_isa_default (), &weights, packed);
      anf_cpu_gemm (anf_isa_default (), rows, columns, depth,
                    (const float *) a->data + walk.offsets[0] * rows * depth, packed,
                    &(AnfEpilogue){ 0 }, (float *) result->data + done);
    }
}

static void
multiply (const Product *product, const AnfCall *call, float *scratch, AnfTensor *result)
{
  const float *packed = product->is_packed ? product->packed : scratch;
  AnfEpilogue epilogue = describe_epilogue (product, call);
  AnfWeights weights = describe_weights (call);

  if (!product->is_packed)
    anf_cpu_pack (anf_isa_default (), &weights, scratch);
  if (is_conv (call->op))
    {
      AnfWindow window = anf_call_window (call);

      anf_cpu_conv (anf_isa_default (), &window, floats (call, 0), packed, &epilogue, result->data);
    }
  else
    anf_cpu_gemm (anf_isa_default (), result->n_elements / weights.n_filters, weights.n_filters,
                  weights.n_channels, floats (call, 0), packed, &epilogue, result->data);
}

static gboolean
run (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  if (!is_conv (call->op) && call->args[1].type.rank > 2)
    multiply_batches (call, call->scratch, result);
  else
    multiply (state, call, call->scratch, result);
  return TRUE;
}

/* An unscaled product by matrices, with at most a bias for each column. */
gboolean
anf_cpu_gemm_serves (const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);
  const AnfNode *bias = anf_node_arg (node, ANF_EPILOGUE_BIAS);

  if ((op != &anf_op_matmul && op != &anf_op_gemm && op != &anf_op_fused_gemm)
      || anf_node_tensor_type (node)->dtype != ANF_DTYPE_FLOAT32
      || anf_node_tensor_type (anf_node_arg (node, 0))->rank < 2
      || anf_node_tensor_type (anf_node_arg (node, 1))->rank < 2
      || anf_attrs_get_integer (node->attrs, "transA", 0) != 0
      || anf_attrs_get_real (node->attrs, "alpha", 1) != 1)
    return FALSE;
  return bias == NULL
         || (anf_attrs_get_real (node->attrs, "beta", 1) == 1
             && anf_epilogue_is_per_channel (op, anf_node_tensor_type (node),
                                             anf_node_tensor_type (bias)));
}

const AnfKernel anf_cpu_conv_kernel = { "conv", run, prepare, measure_scratch };
const AnfKernel anf_cpu_gemm_kernel = { "gemm", run, prepare, measure_scratch };
