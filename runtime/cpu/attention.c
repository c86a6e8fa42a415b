/* SoftmaxAttention, as a batch of heads. */
#include "runtime/cpu/kernels.h"

#include "ir/ops/attention.h"
#include "kernels/reference/walk.h"

#include <math.h>

static gint64
dim_from_end (const AnfTensorType *type, guint back)
{
  return back <= type->rank ? type->dims[type->rank - back] : 1;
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

static AnfMatrix
describe_matrix (const AnfCall *call, guint i)
{
  return anf_matrix_dense (NULL, dim_from_end (&call->args[i].type, 2),
                           dim_from_end (&call->args[i].type, 1));
}

typedef struct
{
  const AnfCall *call;
  const AnfTensor *result;
} Heads;

static void
find_head (gint64 number, AnfHead *head, gconstpointer data)
{
  const Heads *heads = data;

  head->queries.data = find_matrix (heads->call, ANF_ATTENTION_QUERY, heads->result, number);
  head->keys.data = find_matrix (heads->call, ANF_ATTENTION_KEY, heads->result, number);
  head->values.data = find_matrix (heads->call, ANF_ATTENTION_VALUE, heads->result, number);
  head->keep = find_matrix (heads->call, ANF_ATTENTION_KEEP, heads->result, number);
  head->mask.data = find_matrix (heads->call, ANF_ATTENTION_MASK, heads->result, number);
}

static gboolean
run (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfHead first = {
    describe_matrix (call, ANF_ATTENTION_QUERY),
    describe_matrix (call, ANF_ATTENTION_KEY),
    describe_matrix (call, ANF_ATTENTION_VALUE),
    anf_call_attention_scale (call),
    .kept = anf_attrs_get_integer (call->attrs, "invert", 0) == 0,
    .fill = (float) anf_attrs_get_real (call->attrs, "fill", -INFINITY),
    .zero_nan = anf_attrs_get_integer (call->attrs, "zero_nan", 0) != 0,
    .result = result->data,
  };
  gint64 strides[2];

  find_strides (call, ANF_ATTENTION_KEEP, first.keep_strides);
  find_strides (call, ANF_ATTENTION_MASK, strides);
  first.mask = (AnfMatrix){ NULL, first.queries.rows, first.keys.columns, strides[0], strides[1] };
  anf_cpu_attend (anf_isa_default (), &first, anf_dims_product (result->rank - 2, result->dims),
                  find_head, &(Heads){ call, result });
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
                == dim_from_end (&call->args[ANF_ATTENTION_VALUE].type, 2);
}

const AnfKernel anf_cpu_attention_kernel = { "attention", run };
