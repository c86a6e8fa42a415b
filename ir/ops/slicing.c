/* Ops that cut a block out of a tensor, or put one around it. */
#include "ir/ops/slicing.h"

#include "ir/ops/rules.h"

/* The axes that a Slice or a Pad works on, in the order of its lists. */
typedef struct
{
  gboolean is_known;
  guint length;
  guint items[ANF_MAX_RANK];
} Axes;

static gboolean
check_list (const AnfCall *call, guint i, gint64 length, GError **error)
{
  const AnfTensorType *type = anf_call_type (call, i);

  if (type == NULL)
    return TRUE;
  if (!anf_rule_indices (call, i, error))
    return FALSE;
  if (type->rank != 1)
    return anf_fail (error, ANF_ERROR_TYPE, "input %u must be a vector", i + 1);
  return anf_dims_may_agree (type->dims[0], length)
         || anf_fail (error, ANF_ERROR_TYPE, "input %u must have a length of %" G_GINT64_FORMAT,
                      i + 1, length);
}

/* Argument @i lists @length axes. Left out, they are the first ones. */
static gboolean
read_axes (const AnfCall *call, guint i, gint64 length, Axes *axes, GError **error)
{
  const AnfTensor *listed = anf_call_value (call, i);
  guint rank = call->args[0].type.rank, set;

  *axes = (Axes){ 0 };
  if (!check_list (call, i, length, error))
    return FALSE;
  if (length > rank)
    return anf_fail (error, ANF_ERROR_TYPE, "it is given more axes than there are");
  if (length < 0 || (anf_call_type (call, i) != NULL && listed == NULL))
    return TRUE;
  if (listed != NULL && !anf_rule_axis_set (listed, rank, &set, error))
    return FALSE;
  for (; axes->length < length; axes->length++)
    axes->items[axes->length] = listed != NULL
                                    ? (anf_tensor_get_integer (listed, axes->length) + rank) % rank
                                    : axes->length;
  axes->is_known = TRUE;
  return TRUE;
}

enum
{
  SLICE_STARTS = 1,
  SLICE_ENDS,
  SLICE_AXES,
  SLICE_STEPS
};

/* Clamps @start to an axis of @size, and gives the number of elements taken. */
static gint64
clamp_slice (gint64 size, gint64 *start, gint64 end, gint64 step)
{
  if (size < 0)
    return *start == 0 && end >= ANF_MAX_ELEMENTS && step == 1 ? size : ANF_DIM_UNKNOWN;
  *start += *start < 0 ? size : 0;
  end += end < 0 ? size : 0;
  *start = MIN (MAX (*start, 0), step > 0 ? size : size - 1);
  end = step > 0 ? CLAMP (end, 0, size) : CLAMP (end, -1, size - 1);
  if (step > 0 ? end <= *start : end >= *start)
    return 0;
  return (end - *start - (step > 0 ? 1 : -1)) / step + 1;
}

gboolean
anf_slice_read (const AnfCall *call, gint64 *starts, gint64 *steps, AnfTensorType *result,
                GError **error)
{
  const AnfTensor *listed_steps = anf_call_value (call, SLICE_STEPS);
  gint64 length = call->args[SLICE_STARTS].type.dims[0];
  gboolean has_bounds = anf_call_value (call, SLICE_STARTS) != NULL
                        && anf_call_value (call, SLICE_ENDS) != NULL
                        && (listed_steps != NULL || anf_call_type (call, SLICE_STEPS) == NULL);
  Axes axes;

  *result = call->args[0].type;
  if (!check_list (call, SLICE_STARTS, length, error)
      || !check_list (call, SLICE_ENDS, length, error)
      || !check_list (call, SLICE_STEPS, length, error)
      || !read_axes (call, SLICE_AXES, length, &axes, error))
    return FALSE;
  if (!axes.is_known)
    return anf_rule_unknown_dims (result->dtype, result->rank, result, error);
  for (guint axis = 0; axis < result->rank; axis++)
    {
      starts[axis] = 0;
      steps[axis] = 1;
    }
  for (guint i = 0; i < axes.length; i++)
    {
      guint axis = axes.items[i];

      result->dims[axis] = ANF_DIM_UNKNOWN;
      if (!has_bounds)
        continue;
      starts[axis] = anf_tensor_get_integer (call->args[SLICE_STARTS].value, i);
      steps[axis] = listed_steps != NULL ? anf_tensor_get_integer (listed_steps, i) : 1;
      if (steps[axis] == 0)
        return anf_fail (error, ANF_ERROR_INVALID, "a step can't be 0");
      result->dims[axis] =
          clamp_slice (call->args[0].type.dims[axis], &starts[axis],
                       anf_tensor_get_integer (call->args[SLICE_ENDS].value, i), steps[axis]);
    }
  return TRUE;
}

static gboolean
infer_slice (const AnfCall *call, AnfTensorType *result, GError **error)
{
  gint64 starts[ANF_MAX_RANK], steps[ANF_MAX_RANK];

  return anf_slice_read (call, starts, steps, result, error);
}

static gboolean
eval_slice (const AnfCall *call, AnfTensor *result, GError **error)
{
  gint64 starts[ANF_MAX_RANK], steps[ANF_MAX_RANK];
  AnfTensorType type;

  if (!anf_slice_read (call, starts, steps, &type, error))
    return FALSE;
  anf_reference_slice (anf_call_value (call, 0), starts, steps, result);
  return TRUE;
}

enum
{
  PAD_PADS = 1,
  PAD_VALUE,
  PAD_AXES
};

static gboolean
read_pad_mode (const AnfCall *call, AnfPadMode *mode, GError **error)
{
  static const char *const names[] = { [ANF_PAD_CONSTANT] = "constant",
                                       [ANF_PAD_REFLECT] = "reflect",
                                       [ANF_PAD_EDGE] = "edge",
                                       [ANF_PAD_WRAP] = "wrap",
                                       NULL };
  guint choice;

  if (!anf_rule_choice (call, "mode", names, &choice, error))
    return FALSE;
  *mode = choice;
  return TRUE;
}

static gboolean
pad_axis (const AnfPadding *padding, guint axis, gint64 *dim, GError **error)
{
  gint64 before = padding->before[axis], after = padding->after[axis], size = *dim;

  if (MIN (before, after) < -ANF_MAX_ELEMENTS || MAX (before, after) > ANF_MAX_ELEMENTS)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED, "the padding is over the limit of 2^40");
  if (size < 0)
    {
      *dim = before + after == 0 ? size : ANF_DIM_UNKNOWN;
      return TRUE;
    }
  *dim = before + size + after;
  if (*dim < 0)
    return anf_fail (error, ANF_ERROR_TYPE, "it removes more of axis %u than there is", axis);
  if (padding->mode != ANF_PAD_CONSTANT && *dim > 0 && size + MIN (before, 0) + MIN (after, 0) <= 0)
    return anf_fail (error, ANF_ERROR_TYPE,
                     "axis %u has no elements to pad with; use the mode \"constant\"", axis);
  return TRUE;
}

gboolean
anf_pad_read (const AnfCall *call, AnfPadding *padding, AnfTensorType *result, GError **error)
{
  const AnfTensorType *listed = anf_call_type (call, PAD_AXES);
  const AnfTensor *pads = anf_call_value (call, PAD_PADS);
  gint64 length = listed != NULL ? listed->dims[0] : call->args[0].type.rank;
  Axes axes;

  *result = call->args[0].type;
  *padding = (AnfPadding){ .value = anf_call_value (call, PAD_VALUE) };
  if (!read_pad_mode (call, &padding->mode, error)
      || !read_axes (call, PAD_AXES, length, &axes, error)
      || !check_list (call, PAD_PADS, 2 * length, error)
      || !anf_rule_single (call, PAD_VALUE, result->dtype, error))
    return FALSE;
  if (!axes.is_known)
    return anf_rule_unknown_dims (result->dtype, result->rank, result, error);
  for (guint i = 0; i < axes.length; i++)
    {
      guint axis = axes.items[i];

      if (pads == NULL)
        {
          result->dims[axis] = ANF_DIM_UNKNOWN;
          continue;
        }
      padding->before[axis] = anf_tensor_get_integer (pads, i);
      padding->after[axis] = anf_tensor_get_integer (pads, axes.length + i);
      if (!pad_axis (padding, axis, &result->dims[axis], error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
infer_pad (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfPadding padding;

  return anf_pad_read (call, &padding, result, error);
}

static gboolean
eval_pad (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfPadding padding;
  AnfTensorType type;

  if (!anf_pad_read (call, &padding, &type, error))
    return FALSE;
  anf_reference_pad (anf_call_value (call, 0), &padding, result);
  return TRUE;
}

const AnfOp anf_op_pad = {
  .name = "Pad",
  .family = ANF_FAMILY_SHAPE,
  .min_args = 2,
  .max_args = 4,
  .attrs = ANF_ATTRS ({ "mode", ANF_ATTR_STRING }),
  .infer = infer_pad,
  .eval = eval_pad,
  .gradient = anf_gradient_pad,
};

const AnfOp anf_op_slice = {
  .name = "Slice",
  .family = ANF_FAMILY_SHAPE,
  .min_args = 3,
  .max_args = 5,
  .infer = infer_slice,
  .eval = eval_slice,
  .gradient = anf_gradient_slice,
};
