#include "kernels/reference/resize.h"
#include "ir/ops/rules.h"

#include <math.h>

enum
{
  ARG_ROI = 1,
  ARG_SCALES,
  ARG_SIZES
};

typedef enum
{
  STRETCH,
  NOT_LARGER,
  NOT_SMALLER
} Policy;

/* The axes that the lists refer to. */
typedef struct
{
  guint length;
  guint items[ANF_MAX_RANK];
} Axes;

static gboolean
read_method (const AnfCall *call, AnfResizing *resizing, GError **error)
{
  static const char *const modes[] = { "nearest", "linear", "cubic", NULL };
  static const char *const roundings[] = { "round_prefer_floor", "round_prefer_ceil", "floor",
                                           "ceil", NULL };
  static const char *const mappings[] = { "half_pixel",         "half_pixel_symmetric",
                                          "pytorch_half_pixel", "align_corners",
                                          "asymmetric",         "tf_half_pixel_for_nn",
                                          "tf_crop_and_resize", NULL };
  guint mode, rounding, mapping;

  if (!anf_rule_choice (call, "mode", modes, &mode, error)
      || !anf_rule_choice (call, "nearest_mode", roundings, &rounding, error)
      || !anf_rule_choice (call, "coordinate_transformation_mode", mappings, &mapping, error))
    return FALSE;
  *resizing = (AnfResizing){
    .mode = mode,
    .rounding = rounding,
    .mapping = mapping,
    .antialias = anf_attrs_get_integer (call->attrs, "antialias", 0) != 0,
    .exclude_outside = anf_attrs_get_integer (call->attrs, "exclude_outside", 0) != 0,
    .cubic_a = anf_attrs_get_real (call->attrs, "cubic_coeff_a", -0.75),
    .extrapolation = anf_attrs_get_real (call->attrs, "extrapolation_value", 0),
  };
  for (guint axis = 0; axis < ANF_MAX_RANK; axis++)
    resizing->axes[axis] = (AnfResizedAxis){ .scale = 1, .roi_end = 1 };
  return mode == ANF_RESIZE_NEAREST || anf_rule_number (call, error);
}

static gboolean
read_axes (const AnfCall *call, Axes *axes, GError **error)
{
  const AnfAttr *listed = anf_attrs_find (call->attrs, "axes");
  guint rank = call->args[0].type.rank, set;
  AnfTensor vector;

  *axes = (Axes){ listed != NULL ? listed->length : rank };
  if (listed != NULL)
    {
      anf_tensor_init (&vector, ANF_DTYPE_INT64, 1, &(gint64){ listed->length }, listed->integers);
      if (!anf_rule_axis_set (&vector, rank, &set, error))
        return FALSE;
    }
  for (guint i = 0; i < axes->length; i++)
    axes->items[i] =
        listed == NULL ? i : listed->integers[i] + (listed->integers[i] < 0 ? rank : 0);
  return TRUE;
}

static gboolean
check_lists (const AnfCall *call, const AnfResizing *resizing, guint n_axes, GError **error)
{
  const AnfTensorType *scales = anf_call_type (call, ARG_SCALES),
                      *sizes = anf_call_type (call, ARG_SIZES);

  if ((scales == NULL) == (sizes == NULL))
    return anf_fail (error, ANF_ERROR_INVALID, "give either the scales or the sizes");
  if (scales != NULL ? scales->dtype != ANF_DTYPE_FLOAT32 : sizes->dtype != ANF_DTYPE_INT64)
    return anf_fail (error, ANF_ERROR_TYPE, "scales must be f32, and sizes i64");
  if (resizing->mapping == ANF_MAP_CROP && anf_call_type (call, ARG_ROI) == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "tf_crop_and_resize needs input %d", ARG_ROI + 1);
  return anf_rule_vector (call, scales != NULL ? ARG_SCALES : ARG_SIZES, n_axes, "axis", error)
         && (resizing->mapping != ANF_MAP_CROP
             || anf_rule_vector (call, ARG_ROI, 2 * n_axes, "end of each axis", error));
}

static gint64
real_as_dim (double size)
{
  return (gint64) MIN (size, ANF_MAX_ELEMENTS + 1);
}

static gboolean
apply_scales (const AnfTensor *scales, const Axes *axes, AnfResizing *resizing, gint64 *dims,
              GError **error)
{
  for (guint i = 0; i < axes->length; i++)
    {
      double scale = anf_tensor_get_real (scales, i);
      gint64 *dim = &dims[axes->items[i]];

      if (!isfinite (scale) || scale <= 0)
        return anf_fail (error, ANF_ERROR_INVALID, "the scales must be finite and above 0");
      resizing->axes[axes->items[i]].scale = scale;
      /* Rounded as the scale was, so that 10 times 0.7 is 7. */
      if (scale != 1)
        *dim = *dim < 0 ? ANF_DIM_UNKNOWN : real_as_dim ((float) ((double) *dim * scale));
    }
  return TRUE;
}

static gboolean
apply_sizes (const AnfTensor *sizes, const Axes *axes, Policy policy, AnfResizing *resizing,
             gint64 *dims, GError **error)
{
  double common = policy == NOT_LARGER ? INFINITY : 0;
  gboolean is_static = TRUE;

  for (guint i = 0; i < axes->length; i++)
    {
      gint64 size = anf_tensor_get_integer (sizes, i), dim = dims[axes->items[i]];
      double scale = dim > 0 ? (double) size / (double) dim : 1;

      if (size < 0 || (dim == 0 && size > 0))
        return anf_fail (error, ANF_ERROR_TYPE, "axis %u can't be resized to %" G_GINT64_FORMAT,
                         axes->items[i], size);
      resizing->axes[axes->items[i]].scale = scale;
      common = policy == NOT_LARGER ? MIN (common, scale) : MAX (common, scale);
      is_static &= dim >= 0;
    }
  for (guint i = 0; i < axes->length; i++)
    if (policy == STRETCH)
      dims[axes->items[i]] = anf_tensor_get_integer (sizes, i);
    else
      {
        gint64 *dim = &dims[axes->items[i]];

        resizing->axes[axes->items[i]].scale = common;
        *dim = is_static ? real_as_dim ((double) *dim * common + 0.5) : ANF_DIM_UNKNOWN;
      }
  return TRUE;
}

static gboolean
read_resizing (const AnfCall *call, AnfResizing *resizing, AnfTensorType *result, GError **error)
{
  static const char *const policies[] = { "stretch", "not_larger", "not_smaller", NULL };
  const AnfTensor *roi = anf_call_value (call, ARG_ROI),
                  *scales = anf_call_value (call, ARG_SCALES),
                  *sizes = anf_call_value (call, ARG_SIZES);
  guint policy;
  Axes axes;

  *result = call->args[0].type;
  if (!read_method (call, resizing, error) || !read_axes (call, &axes, error)
      || !check_lists (call, resizing, axes.length, error)
      || !anf_rule_choice (call, "keep_aspect_ratio_policy", policies, &policy, error))
    return FALSE;
  for (guint i = 0; roi != NULL && resizing->mapping == ANF_MAP_CROP && i < axes.length; i++)
    {
      resizing->axes[axes.items[i]].roi_start = anf_tensor_get_real (roi, i);
      resizing->axes[axes.items[i]].roi_end = anf_tensor_get_real (roi, axes.length + i);
    }
  if (scales != NULL)
    return apply_scales (scales, &axes, resizing, result->dims, error);
  if (sizes != NULL)
    return apply_sizes (sizes, &axes, policy, resizing, result->dims, error);
  for (guint i = 0; i < axes.length; i++)
    result->dims[axes.items[i]] = ANF_DIM_UNKNOWN;
  return TRUE;
}

static gboolean
infer_resize (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfResizing resizing;

  return read_resizing (call, &resizing, result, error);
}

static gboolean
eval_resize (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfResizing resizing;
  AnfTensorType type;

  if (!read_resizing (call, &resizing, &type, error))
    return FALSE;
  anf_reference_resize (anf_call_value (call, 0), &resizing, call->scratch, result);
  return TRUE;
}

static gint64
measure_resize (const AnfCall *call, const AnfTensorType *result)
{
  AnfResizing resizing;

  if (!read_method (call, &resizing, NULL))
    g_assert_not_reached ();
  return anf_reference_resize_scratch (&resizing, result->dtype, result->rank,
                                       call->args[0].type.dims, result->dims);
}

/* The Resize that @call is the gradient of. */
static AnfCall
forward_resize (const AnfCall *call, AnfOperand args[ARG_SIZES + 1])
{
  args[0] = call->args[0];
  memcpy (args + 1, call->args + 2, (call->n_args - 2) * sizeof (AnfOperand));
  return (AnfCall){ &anf_op_resize, call->attrs, call->n_args - 1, args };
}

static gboolean
infer_resize_gradient (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfOperand args[ARG_SIZES + 1];
  AnfCall resize = forward_resize (call, args);

  return infer_resize (&resize, result, error) && anf_rule_gradient_of (call, result, error);
}

static gboolean
eval_resize_gradient (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfOperand args[ARG_SIZES + 1];
  AnfCall resize = forward_resize (call, args);
  const AnfTensor *seed = anf_call_value (call, 1);
  AnfResizing resizing;
  AnfTensorType type;

  if (!read_resizing (&resize, &resizing, &type, error)
      || !anf_rule_gradient_of (call, &type, error))
    return FALSE;
  resizing.is_gradient = TRUE;
  if (seed->n_elements == 0)
    memset (result->data, 0, anf_tensor_bytes (result));
  else
    anf_reference_resize (seed, &resizing, call->scratch, result);
  return TRUE;
}

static gint64
measure_resize_gradient (const AnfCall *call, const AnfTensorType *result)
{
  const AnfTensorType *seed = &call->args[1].type;

  return anf_tensor_type_n_elements (seed) == 0
             ? 0
             : anf_reference_resize_scratch (&(AnfResizing){ .is_gradient = TRUE }, result->dtype,
                                             result->rank, seed->dims, result->dims);
}

static const AnfAttrSpec attrs[] = {
  { "antialias", ANF_ATTR_INTEGER },
  { "axes", ANF_ATTR_INTEGERS },
  { "coordinate_transformation_mode", ANF_ATTR_STRING },
  { "cubic_coeff_a", ANF_ATTR_REAL },
  { "exclude_outside", ANF_ATTR_INTEGER },
  { "extrapolation_value", ANF_ATTR_REAL },
  { "keep_aspect_ratio_policy", ANF_ATTR_STRING },
  { "mode", ANF_ATTR_STRING },
  { "nearest_mode", ANF_ATTR_STRING },
  { NULL },
};

const AnfOp anf_op_resize = {
  .name = "Resize",
  .family = ANF_FAMILY_POOLING,
  .min_args = 1,
  .max_args = 4,
  .attrs = attrs,
  .infer = infer_resize,
  .eval = eval_resize,
  .measure_scratch = measure_resize,
  .gradient = anf_gradient_resize,
};

/* ResizeGradient (x, seed, roi, scales, sizes) */
const AnfOp anf_op_resize_gradient = {
  .name = "ResizeGradient",
  .family = ANF_FAMILY_POOLING,
  .min_args = 2,
  .max_args = 5,
  .attrs = attrs,
  .infer = infer_resize_gradient,
  .eval = eval_resize_gradient,
  .measure_scratch = measure_resize_gradient,
  .gradient = anf_gradient_resize_gradient,
};
