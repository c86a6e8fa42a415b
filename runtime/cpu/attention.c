/* Attention a head at a time, so that only one matrix of scores exists, in scratch memory. */
#include "runtime/cpu/kernels.h"

#include "ir/ops/attention.h"
#include "kernels/reference/walk.h"

#include <math.h>

static gint64
dim_from_end (const AnfTensorType *type, guint back)
{
  return back <= type->rank ? type->dims[type->rank - back] : 1;
}

static AnfWeights
describe_matrix (const AnfTensorType *type)
{
  gint64 columns = dim_from_end (type, 1);

  return (AnfWeights){ NULL, columns, dim_from_end (type, 2), 1, 1, 1, columns };
}

/* The packed keys, and then the packed values in their place, come first in the scratch memory. */
static gint64
packed_bytes (const AnfCall *call)
{
  AnfWeights keys = describe_matrix (&call->args[ANF_ATTENTION_KEY].type),
             values = describe_matrix (&call->args[ANF_ATTENTION_VALUE].type);

  return anf_align (MAX (anf_cpu_packed_bytes (anf_isa_default (), &keys),
                         anf_cpu_packed_bytes (anf_isa_default (), &values)));
}

static gint64
measure_scratch (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  return packed_bytes (call)
         + dim_from_end (&call->args[ANF_ATTENTION_QUERY].type, 2)
               * dim_from_end (&call->args[ANF_ATTENTION_KEY].type, 1) * (gint64) sizeof (float);
}

/* The matrix of argument @i that goes with matrix @head of @result. NULL if it is left out. */
static gconstpointer
find_matrix (const AnfCall *call, guint i, const AnfTensor *result, gint64 head)
{
  const AnfTensorType *type = anf_call_type (call, i);
  AnfWalk heads;

  if (type == NULL)
    return NULL;
  anf_walk_init (&heads, result->rank - 2, result->dims);
  anf_walk_broadcast (&heads, 0, MAX (type->rank, 2) - 2, type->dims);
  anf_walk_seek (&heads, head);
  return (const char *) call->args[i].value->data
         + heads.offsets[0] * dim_from_end (type, 1) * dim_from_end (type, 2)
               * anf_dtype_size (type->dtype);
}

/* How a matrix of argument @i broadcasts over the rows and the columns of the scores. */
static void
find_strides (const AnfCall *call, guint i, gint64 strides[2])
{
  const AnfTensorType *type = anf_call_type (call, i);

  strides[0] = type != NULL && dim_from_end (type, 2) > 1 ? dim_from_end (type, 1) : 0;
  strides[1] = type != NULL && dim_from_end (type, 1) > 1;
}

/* Multiplies @left by @matrix, one of argument @right, and by @factor. */
static void
multiply (const AnfCall *call, const float *left, gint64 rows, guint right, const float *matrix,
          float factor, float *result)
{
  float *packed = call->scratch;
  AnfWeights weights = describe_matrix (&call->args[right].type);

  weights.data = matrix;
  anf_cpu_pack (anf_isa_default (), &weights, packed);
  for (gsize i = factor != 1 ? anf_cpu_packed_bytes (anf_isa_default (), &weights) / sizeof (float)
                             : 0;
       i-- > 0;)
    packed[i] *= factor;
  anf_cpu_gemm (anf_isa_default (), rows, weights.n_filters, weights.n_channels, left, packed,
                &(AnfEpilogue){ 0 }, result);
}

static gboolean
run (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  double factor = anf_call_attention_scale (call);
  /* A small factor comes first, or the product could overflow where the scores don't. */
  float early_factor = ABS (factor) < 1 ? (float) factor : 1;
  AnfScores scores = {
    .values = (float *) ((char *) call->scratch + packed_bytes (call)),
    .rows = dim_from_end (&call->args[ANF_ATTENTION_QUERY].type, 2),
    .columns = dim_from_end (&call->args[ANF_ATTENTION_KEY].type, 1),
    .scale = ABS (factor) < 1 ? 1 : factor,
    .kept = anf_attrs_get_integer (call->attrs, "invert", 0) == 0,
    .fill = (float) anf_attrs_get_real (call->attrs, "fill", -INFINITY),
    .zero_nan = anf_attrs_get_integer (call->attrs, "zero_nan", 0) != 0,
  };
  gint64 head_size = scores.rows * result->dims[result->rank - 1];

  find_strides (call, ANF_ATTENTION_KEEP, scores.keep_strides);
  find_strides (call, ANF_ATTENTION_MASK, scores.mask_strides);
  for (gint64 head = 0; head < result->n_elements / head_size; head++)
    {
      multiply (call, find_matrix (call, ANF_ATTENTION_QUERY, result, head), scores.rows,
                ANF_ATTENTION_KEY, find_matrix (call, ANF_ATTENTION_KEY, result, head),
                early_factor, scores.values);
      scores.keep = find_matrix (call, ANF_ATTENTION_KEEP, result, head);
      scores.mask = find_matrix (call, ANF_ATTENTION_MASK, result, head);
      anf_cpu_weigh_scores (anf_isa_default (), &scores);
      multiply (call, scores.values, scores.rows, ANF_ATTENTION_VALUE,
                find_matrix (call, ANF_ATTENTION_VALUE, result, head), 1,
                (float *) result->data + head * head_size);
    }
  return TRUE;
}

/* The masks may not add rows or columns to the scores. */
gboolean
anf_cpu_attention_serves (const AnfCall *call, const AnfTensorType *result)
{
  if (call->op != &anf_op_softmax_attention)
    return FALSE;
  for (guint i = 0; i < call->n_args; i++)
    if (anf_tensor_type_n_elements (&call->args[i].type) <= 0)
      return FALSE;
  return dim_from_end (result, 2) == dim_from_end (&call->args[ANF_ATTENTION_QUERY].type, 2)
         && dim_from_end (&call->args[ANF_ATTENTION_KEY].type, 1)
                == dim_from_end (&call->args[ANF_ATTENTION_VALUE].type, 2)
         && dim_from_end (&call->args[ANF_ATTENTION_QUERY].type, 2)
                <= ANF_MAX_ELEMENTS / dim_from_end (&call->args[ANF_ATTENTION_KEY].type, 1);
}

const AnfKernel anf_cpu_attention_kernel = { "attention", run, NULL, measure_scratch };
