/* Ops that read or write where a tensor of indices says. */
#include "ir/ops/indexing.h"

#include "ir/ops/rules.h"
#include "kernels/reference/reference.h"

static gboolean
append_dims (AnfTensorType *result, const AnfTensorType *from, guint begin, guint end,
             GError **error)
{
  if (result->rank + end - begin > ANF_MAX_RANK)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED, "the result is over the limit of %d dimensions",
                     ANF_MAX_RANK);
  for (guint axis = begin; axis < end; axis++)
    result->dims[result->rank++] = from->dims[axis];
  return TRUE;
}

static gboolean
infer_gather (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *x = &call->args[0].type, *indices = &call->args[1].type;
  guint axis;

  result->dtype = x->dtype;
  return anf_rule_indices (call, 1, error) && anf_rule_axis_attr (call, 0, &axis, error)
         && append_dims (result, x, 0, axis, error)
         && append_dims (result, indices, 0, indices->rank, error)
         && append_dims (result, x, axis + 1, x->rank, error);
}

static gboolean
eval_gather (const AnfCall *call, AnfTensor *result, GError **error)
{
  guint axis;

  return anf_rule_axis_attr (call, 0, &axis, error)
         && anf_reference_gather (anf_call_value (call, 0), anf_call_value (call, 1), axis, result,
                                  error);
}

static gboolean
infer_gather_elements (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *x = &call->args[0].type;
  guint axis;

  *result = call->args[1].type;
  result->dtype = x->dtype;
  if (!anf_rule_indices (call, 1, error) || !anf_rule_axis_attr (call, 0, &axis, error))
    return FALSE;
  if (result->rank != x->rank)
    return anf_fail (error, ANF_ERROR_TYPE, "the indices must have the rank of input 1");
  for (guint i = 0; i < x->rank; i++)
    if (i != axis && x->dims[i] >= 0 && result->dims[i] > x->dims[i])
      return anf_fail (error, ANF_ERROR_TYPE, "the indices are larger than input 1 in dimension %u",
                       i);
  return TRUE;
}

static gboolean
eval_gather_elements (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfIndexing indexing = { .indices = anf_call_value (call, 1) };

  return anf_rule_axis_attr (call, 0, &indexing.axis, error)
         && anf_reference_gather_at (anf_call_value (call, 0), &indexing, result, error);
}

static gboolean
infer_gather_nd (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *x = &call->args[0].type, *indices = &call->args[1].type;
  gint64 n_batch_axes = anf_attrs_get_integer (call->attrs, "batch_dims", 0), depth;

  if (!anf_rule_indices (call, 1, error))
    return FALSE;
  if (n_batch_axes < 0 || n_batch_axes >= MIN (x->rank, indices->rank))
    return anf_fail (error, ANF_ERROR_TYPE,
                     "inputs 1 and 2 must each have an axis besides those of the batch");
  depth = indices->dims[indices->rank - 1];
  if (depth < 0)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "the last dimension of the indices must have a fixed size");
  if (n_batch_axes + depth > x->rank)
    return anf_fail (error, ANF_ERROR_TYPE, "the indices name more axes than there are");
  for (guint axis = 0; axis < n_batch_axes; axis++)
    if (!anf_dims_may_agree (x->dims[axis], indices->dims[axis]))
      return anf_fail (error, ANF_ERROR_TYPE, "inputs 1 and 2 differ in batch dimension %u", axis);
  result->dtype = x->dtype;
  return append_dims (result, indices, 0, indices->rank - 1, error)
         && append_dims (result, x, n_batch_axes + depth, x->rank, error);
}

static gboolean
eval_gather_nd (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfIndexing indexing = { anf_call_value (call, 1),
                           anf_attrs_get_integer (call->attrs, "batch_dims", 0),
                           .by_tuples = TRUE };

  return anf_reference_gather_at (anf_call_value (call, 0), &indexing, result, error);
}

gboolean
anf_scatter_read_reduction (const AnfCall *call, AnfScatterReduction *reduction, GError **error)
{
  static const char *const names[] = { "none", "add", "mul", "max", "min", NULL };
  guint choice;

  if (!anf_rule_choice (call, "reduction", names, &choice, error))
    return FALSE;
  *reduction = choice;
  return TRUE;
}

/* What combines an element with its update, or NULL if the update replaces it. */
static gboolean
read_combiner (const AnfCall *call, const AnfScalarOp **combiner, GError **error)
{
  static const AnfScalarOp *const ops[] = { NULL, &anf_op_add.scalar, &anf_op_mul.scalar,
                                            &anf_op_max.scalar, &anf_op_min.scalar };
  AnfScatterReduction reduction;

  if (!anf_scatter_read_reduction (call, &reduction, error))
    return FALSE;
  *combiner = ops[reduction];
  return TRUE;
}

/* The updates have the type that gathering with the same indices would give. */
static gboolean
infer_scatter (const AnfCall *call, AnfTensorType *result, GError **error)
{
  g_autofree char *expected = NULL;
  AnfTensorType gathered = { 0 };
  const AnfScalarOp *combiner;

  *result = call->args[0].type;
  if (!read_combiner (call, &combiner, error)
      || !(call->op == &anf_op_scatter_nd ? infer_gather_nd
                                          : infer_gather_elements) (call, &gathered, error))
    return FALSE;
  if (anf_tensor_type_may_agree (&gathered, &call->args[2].type))
    return TRUE;
  expected = anf_tensor_type_to_string (&gathered);
  return anf_fail (error, ANF_ERROR_TYPE, "the updates must be %s for these indices", expected);
}

static gboolean
eval_scatter (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfIndexing indexing = { anf_call_value (call, 1), .by_tuples = call->op == &anf_op_scatter_nd };
  const AnfScalarOp *combiner;

  memcpy (result->data, anf_call_value (call, 0)->data, anf_tensor_bytes (result));
  return read_combiner (call, &combiner, error)
         && anf_rule_axis_attr (call, 0, &indexing.axis, error)
         && anf_reference_scatter_at (anf_call_value (call, 2), &indexing, combiner, result, error);
}

static gboolean
infer_non_zero (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensor *x = anf_call_value (call, 0);

  *result =
      (AnfTensorType){ .dtype = ANF_DTYPE_INT64,
                       .rank = 2,
                       .dims = { call->args[0].type.rank,
                                 x != NULL ? anf_reference_count_non_zero (x) : ANF_DIM_UNKNOWN } };
  return TRUE;
}

static gboolean
eval_non_zero (const AnfCall *call, AnfTensor *result, GError **error)
{
  anf_reference_non_zero (anf_call_value (call, 0), result);
  return TRUE;
}

#define ROW(spelling, n_args, rule, kernel)                                                        \
  .name = (spelling), .family = ANF_FAMILY_SHAPE, .min_args = (n_args), .max_args = (n_args),      \
  .infer = (rule), .eval = (kernel)

const AnfOp anf_op_gather = {
  ROW ("Gather", 2, infer_gather, eval_gather),
  .attrs = ANF_ATTRS ({ "axis", ANF_ATTR_INTEGER }),
  .gradient = anf_gradient_gather,
};

const AnfOp anf_op_gather_elements = {
  ROW ("GatherElements", 2, infer_gather_elements, eval_gather_elements),
  .attrs = ANF_ATTRS ({ "axis", ANF_ATTR_INTEGER }),
  .gradient = anf_gradient_gather_at,
};

const AnfOp anf_op_gather_nd = {
  ROW ("GatherND", 2, infer_gather_nd, eval_gather_nd),
  .attrs = ANF_ATTRS ({ "batch_dims", ANF_ATTR_INTEGER }),
  .gradient = anf_gradient_gather_at,
};

const AnfOp anf_op_non_zero = { ROW ("NonZero", 1, infer_non_zero, eval_non_zero) };

const AnfOp anf_op_scatter_elements = {
  ROW ("ScatterElements", 3, infer_scatter, eval_scatter),
  .attrs = ANF_ATTRS ({ "axis", ANF_ATTR_INTEGER }, { "reduction", ANF_ATTR_STRING }),
  .gradient = anf_gradient_scatter,
};

const AnfOp anf_op_scatter_nd = {
  ROW ("ScatterND", 3, infer_scatter, eval_scatter),
  .attrs = ANF_ATTRS ({ "reduction", ANF_ATTR_STRING }),
  .gradient = anf_gradient_scatter,
};
