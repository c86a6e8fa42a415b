#include "ir/ops/rules.h"

gboolean
anf_rule_same_dtype (const AnfCall *call, guint first, GError **error)
{
  AnfDType dtype = call->args[first].type.dtype;

  for (guint i = first + 1; i < call->n_args; i++)
    if (anf_call_type (call, i) != NULL && call->args[i].type.dtype != dtype)
      return anf_fail (error, ANF_ERROR_TYPE, "the dtypes %s and %s differ; cast one to the other",
                       anf_dtype_name (dtype), anf_dtype_name (call->args[i].type.dtype));
  return TRUE;
}

gboolean
anf_rule_same_float (const AnfCall *call, GError **error)
{
  AnfDType dtype = call->args[0].type.dtype;

  if (!anf_dtype_is_float (dtype))
    return anf_fail (error, ANF_ERROR_TYPE, "%s takes floats, not %s; cast its input first",
                     call->op->name, anf_dtype_name (dtype));
  return anf_rule_same_dtype (call, 0, error);
}

gboolean
anf_rule_number (const AnfCall *call, GError **error)
{
  return call->args[0].type.dtype != ANF_DTYPE_BOOL
         || anf_fail (error, ANF_ERROR_TYPE, "%s takes numbers, not bool; cast its input first",
                      call->op->name);
}

gboolean
anf_rule_indices (const AnfCall *call, guint i, GError **error)
{
  AnfDType dtype = call->args[i].type.dtype;

  return dtype == ANF_DTYPE_INT64 || dtype == ANF_DTYPE_INT32
         || anf_fail (error, ANF_ERROR_TYPE, "input %u must be i64 or i32, not %s; cast it first",
                      i + 1, anf_dtype_name (dtype));
}

gboolean
anf_rule_single (const AnfCall *call, guint i, AnfDType dtype, GError **error)
{
  const AnfTensorType *type = anf_call_type (call, i);

  return type == NULL
         || (type->dtype == dtype && anf_dims_may_agree (anf_tensor_type_n_elements (type), 1))
         || anf_fail (error, ANF_ERROR_TYPE, "input %u must be a single %s", i + 1,
                      anf_dtype_name (dtype));
}

gboolean
anf_rule_choice (const AnfCall *call, const char *name, const char *const *choices, guint *choice,
                 GError **error)
{
  const char *value = anf_attrs_get_string (call->attrs, name, choices[0]);
  g_autofree char *known = NULL;

  for (*choice = 0; choices[*choice] != NULL; ++*choice)
    if (g_str_equal (choices[*choice], value))
      return TRUE;
  known = g_strjoinv (", ", (char **) choices);
  return anf_fail (error, ANF_ERROR_INVALID, "'%s' must be one of %s", name, known);
}

gboolean
anf_rule_vector (const AnfCall *call, guint i, gint64 length, const char *what, GError **error)
{
  const AnfTensorType *type = anf_call_type (call, i);

  return type == NULL || (type->rank == 1 && anf_dims_may_agree (type->dims[0], length))
         || anf_fail (error, ANF_ERROR_TYPE,
                      "input %u must be a vector with one element for each %s", i + 1, what);
}

gboolean
anf_rule_broadcast (AnfTensorType *result, guint rank, const gint64 *dims, GError **error)
{
  for (; result->rank < rank; result->rank++)
    {
      memmove (result->dims + 1, result->dims, result->rank * sizeof (gint64));
      result->dims[0] = 1;
    }
  for (guint back = 1; back <= rank; back++)
    {
      gint64 *dim = &result->dims[result->rank - back], other = dims[rank - back];

      if (other == 1 || other == *dim)
        continue;
      if (*dim == 1 || (*dim < 0 && other >= 0))
        *dim = other;
      else if (*dim < 0)
        *dim = ANF_DIM_UNKNOWN;
      else if (other >= 0)
        return anf_fail (error, ANF_ERROR_TYPE,
                         "the shapes don't broadcast: %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT
                         " differ, and neither is 1",
                         *dim, other);
    }
  return TRUE;
}

gboolean
anf_rule_axis (gint64 value, guint rank, guint *axis, GError **error)
{
  if (value < -(gint64) rank || value >= rank)
    return anf_fail (error, ANF_ERROR_TYPE, "axis %" G_GINT64_FORMAT " is out of range for rank %u",
                     value, rank);
  *axis = value < 0 ? value + rank : value;
  return TRUE;
}

gboolean
anf_rule_axis_attr (const AnfCall *call, gint64 fallback, guint *axis, GError **error)
{
  return anf_rule_axis (anf_attrs_get_integer (call->attrs, "axis", fallback),
                        call->args[0].type.rank, axis, error);
}

gboolean
anf_rule_index_vector (const AnfCall *call, guint i, guint *length, GError **error)
{
  const AnfTensorType *type = anf_call_type (call, i);

  if (type->dtype != ANF_DTYPE_INT64 || type->rank != 1)
    return anf_fail (error, ANF_ERROR_TYPE, "input %u must be a vector of i64", i + 1);
  if (type->dims[0] < 0 || type->dims[0] > ANF_MAX_RANK)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "input %u must have a fixed length of at most %d", i + 1, ANF_MAX_RANK);
  *length = type->dims[0];
  return TRUE;
}

gboolean
anf_rule_axis_set (const AnfTensor *axes, guint rank, guint *set, GError **error)
{
  *set = 0;
  for (gint64 i = 0; i < axes->n_elements; i++)
    {
      guint axis;

      if (!anf_rule_axis (anf_tensor_get_integer (axes, i), rank, &axis, error))
        return FALSE;
      if (*set & (1u << axis))
        return anf_fail (error, ANF_ERROR_TYPE, "axis %u is given twice", axis);
      *set |= 1u << axis;
    }
  return TRUE;
}

gboolean
anf_rule_unknown_dims (AnfDType dtype, gint64 rank, AnfTensorType *result, GError **error)
{
  if (rank < 0)
    return anf_fail (error, ANF_ERROR_TYPE, "it is given more axes than there are");
  if (rank > ANF_MAX_RANK)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED, "the result is over the limit of %d dimensions",
                     ANF_MAX_RANK);
  *result = (AnfTensorType){ .dtype = dtype, .rank = rank };
  for (guint i = 0; i < result->rank; i++)
    result->dims[i] = ANF_DIM_UNKNOWN;
  return TRUE;
}

gboolean
anf_rule_shape (const AnfCall *call, guint i, AnfDType dtype, AnfTensorType *shape, GError **error)
{
  const AnfTensor *sizes = anf_call_value (call, i);
  guint rank;

  if (!anf_rule_index_vector (call, i, &rank, error)
      || !anf_rule_unknown_dims (dtype, rank, shape, error))
    return FALSE;
  for (guint axis = 0; sizes != NULL && axis < rank; axis++)
    {
      shape->dims[axis] = anf_tensor_get_integer (sizes, axis);
      if (shape->dims[axis] < 0)
        return anf_fail (error, ANF_ERROR_TYPE, "the sizes in input %u can't be negative", i + 1);
    }
  return TRUE;
}

gboolean
anf_rule_broadcasts_to (const AnfTensorType *type, const AnfTensorType *whole)
{
  gboolean fits = type->rank <= whole->rank;

  for (guint back = 1; fits && back <= type->rank; back++)
    fits = type->dims[type->rank - back] == 1
           || anf_dims_may_agree (type->dims[type->rank - back], whole->dims[whole->rank - back]);
  return fits;
}

gboolean
anf_rule_promised_dims (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfAttr *dims = anf_attrs_find (call->attrs, "dims");
  gboolean fit = dims == NULL || dims->length == result->rank;

  for (guint axis = 0; fit && dims != NULL && axis < result->rank; axis++)
    {
      fit = anf_dims_may_agree (dims->integers[axis], result->dims[axis]);
      if (dims->integers[axis] >= 0)
        result->dims[axis] = dims->integers[axis];
    }
  return fit || anf_fail (error, ANF_ERROR_TYPE, "'dims' does not fit the shape");
}

gboolean
anf_rule_gradient_of (const AnfCall *call, AnfTensorType *result, GError **error)
{
  g_autofree char *expected = NULL;

  if (anf_dtype_is_float (result->dtype) && anf_tensor_type_may_agree (result, &call->args[1].type))
    {
      *result = call->args[0].type;
      return TRUE;
    }
  expected = anf_tensor_type_to_string (result);
  return anf_fail (error, ANF_ERROR_TYPE,
                   "input 2 must be the gradient of a %s, which takes floats", expected);
}
