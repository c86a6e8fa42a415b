/* Attention a head at a time, so that only one matrix of scores exists, in scratch memory. */
#include "runtime/cpu/kernels.h"

#include "kernels/reference/walk.h"

enum
{
  QUERY,
  KEY,
  VALUE,
  MASK
};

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
  AnfWeights keys = describe_matrix (&call->args[KEY].type),
             values = describe_matrix (&call->args[VALUE].type);

  return anf_align (MAX (anf_cpu_packed_bytes (anf_isa_default (), &keys),
                         anf_cpu_packed_bytes (anf_isa_default (), &values)));
}

static gint64
measure_scratch (const AnfNode *node)
{
  g_auto (AnfCall) call = anf_call_of_node (node);

  return packed_bytes (&call)
         + dim_from_end (&call.args[QUERY].type, 2) * dim_from_end (&call.args[KEY].type, 1)
               * (gint64) sizeof (float);
}

/* The matrix of argument @i that @heads stands at. */
static const float *
find_matrix (const AnfCall *call, const AnfWalk *heads, guint i)
{
  const AnfTensorType *type = &call->args[i].type;

  return (const float *) call->args[i].value->data
         + heads->offsets[i] * dim_from_end (type, 1) * dim_from_end (type, 2);
}

static void
multiply (const AnfCall *call, const AnfWalk *heads, guint right, const float *left, gint64 rows,
          float factor, float *packed, float *result)
{
  AnfWeights weights = describe_matrix (&call->args[right].type);

  weights.data = find_matrix (call, heads, right);
  anf_cpu_pack (anf_isa_default (), &weights, packed);
  for (gsize i = factor != 1 ? anf_cpu_packed_bytes (anf_isa_default (), &weights) / sizeof (float)
                             : 0;
       i-- > 0;)
    packed[i] *= factor;
  anf_cpu_gemm (anf_isa_default (), rows, weights.n_filters, weights.n_channels, left, packed,
                &(AnfEpilogue){ 0 }, result);
}

static gboolean
run (gconstpointer state, const AnfCall *call, gpointer scratch, AnfTensor *result, GError **error)
{
  const AnfTensorType *mask = anf_call_type (call, MASK);
  float factor = (float) anf_attrs_get_real (call->attrs, "scale", 1);
  /* A small factor comes first, or the product could overflow where the scores don't. */
  float early_factor = ABS (factor) < 1 ? factor : 1;
  AnfScores scores = {
    .values = (float *) ((char *) scratch + packed_bytes (call)),
    .rows = dim_from_end (&call->args[QUERY].type, 2),
    .columns = dim_from_end (&call->args[KEY].type, 1),
    .scale = ABS (factor) < 1 ? 1 : factor,
    .zero_nan = anf_attrs_get_integer (call->attrs, "zero_nan", 0) != 0,
  };
  AnfWalk heads;

  anf_walk_init (&heads, result->rank - 2, result->dims);
  for (guint i = 0; i < call->n_args; i++)
    anf_walk_broadcast (&heads, i, MAX (call->args[i].type.rank, 2) - 2, call->args[i].type.dims);
  if (mask != NULL)
    {
      scores.mask_strides[0] = dim_from_end (mask, 2) > 1 ? dim_from_end (mask, 1) : 0;
      scores.mask_strides[1] = dim_from_end (mask, 1) > 1;
    }
  for (gint64 done = 0; done < result->n_elements;
       done += scores.rows * result->dims[result->rank - 1], anf_walk_step (&heads))
    {
      multiply (call, &heads, KEY, find_matrix (call, &heads, QUERY), scores.rows, early_factor,
                scratch, scores.values);
      scores.mask = mask != NULL ? find_matrix (call, &heads, MASK) : NULL;
      anf_cpu_softmax (&scores);
      multiply (call, &heads, VALUE, scores.values, scores.rows, 1, scratch,
                (float *) result->data + done);
    }
  return TRUE;
}

/* The mask may not add rows or columns to the scores. */
gboolean
anf_cpu_attention_serves (const AnfNode *node)
{
  g_auto (AnfCall) call = { 0 };

  if (anf_node_op (node) != &anf_op_softmax_attention
      || anf_node_tensor_type (node)->dtype != ANF_DTYPE_FLOAT32)
    return FALSE;
  call = anf_call_of_node (node);
  for (guint i = 0; i < call.n_args; i++)
    if (anf_tensor_type_n_elements (&call.args[i].type) <= 0)
      return FALSE;
  return dim_from_end (anf_node_tensor_type (node), 2) == dim_from_end (&call.args[QUERY].type, 2)
         && dim_from_end (&call.args[KEY].type, 1) == dim_from_end (&call.args[VALUE].type, 2)
         && dim_from_end (&call.args[QUERY].type, 2)
                <= ANF_MAX_ELEMENTS / dim_from_end (&call.args[KEY].type, 1);
}

const AnfKernel anf_cpu_attention_kernel = { "attention", run, NULL, measure_scratch };
