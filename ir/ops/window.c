#include "ir/ops/window.h"

#include "core/text.h"
#include "ir/ops/rules.h"
#include "kernels/reference/reference.h"

/* Keeps the arithmetic on positions far from overflow. */
#define LARGEST_ATTRIBUTE (1 << 20)

/* Reads a list that has @length elements of at least @least. Absent, they all are @least. */
static gboolean
read_list (const AnfCall *call, const char *name, guint length, gint64 least, gint64 *values,
           GError **error)
{
  const AnfAttr *attr = anf_attrs_find (call->attrs, name);

  if (attr != NULL && attr->length != length)
    return anf_fail (error, ANF_ERROR_TYPE, "'%s' must have %u element%s for this input, not %u",
                     name, length, anf_plural (length), attr->length);
  for (guint i = 0; i < length; i++)
    {
      values[i] = attr != NULL ? attr->integers[i] : least;
      if (values[i] < least || values[i] > LARGEST_ATTRIBUTE)
        return anf_fail (error, ANF_ERROR_INVALID,
                         "the elements of '%s' must be from %" G_GINT64_FORMAT " to %d", name,
                         least, LARGEST_ATTRIBUTE);
    }
  return TRUE;
}

static gboolean
read_kernel (const AnfCall *call, guint n_axes, gint64 *kernel, GError **error)
{
  const AnfTensorType *weights = anf_call_type (call, 1);
  gboolean is_stated = anf_attrs_find (call->attrs, "kernel_shape") != NULL;

  if (!read_list (call, "kernel_shape", n_axes, 1, kernel, error))
    return FALSE;
  for (guint i = 0; i < n_axes; i++)
    if (call->op == &anf_op_global_average_pool)
      kernel[i] = anf_call_type (call, 0)->dims[2 + i];
    else if (weights != NULL && is_stated && !anf_dims_may_agree (kernel[i], weights->dims[2 + i]))
      return anf_fail (error, ANF_ERROR_TYPE, "'kernel_shape' differs from the weights' shape");
    else if (weights != NULL && !is_stated)
      kernel[i] = weights->dims[2 + i];
  return TRUE;
}

static gboolean
is_transposed (const AnfCall *call)
{
  return call->op == &anf_op_conv_transpose || call->op == &anf_op_fused_conv_transpose;
}

typedef enum
{
  PADS_LISTED,
  PADS_SAME_UPPER,
  PADS_SAME_LOWER,
  PADS_NONE
} AutoPad;

static gboolean
read_auto_pad (const AnfCall *call, guint *auto_pad, GError **error)
{
  static const char *const names[] = { "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", NULL };

  return anf_rule_choice (call, "auto_pad", names, auto_pad, error);
}

static void
split_padding (AnfWindowAxis *axis, gint64 total, AutoPad auto_pad)
{
  total = MAX (total, 0);
  axis->pad_begin = (total + (auto_pad != PADS_SAME_UPPER)) / 2;
  axis->pad_end = total - axis->pad_begin;
}

/* Works out the padding and the output size of axis @i of a transposed convolution. */
static gboolean
finish_transposed_axis (const AnfCall *call, AutoPad auto_pad, guint i, AnfWindowAxis *axis,
                        GError **error)
{
  gint64 extra[ANF_WINDOW_AXES], stated[ANF_WINDOW_AXES], full;
  gboolean is_stated = anf_attrs_find (call->attrs, "output_shape") != NULL;
  guint n_axes = call->args[0].type.rank - 2;

  if (!read_list (call, "output_padding", n_axes, 0, extra, error)
      || !read_list (call, "output_shape", n_axes, 1, stated, error))
    return FALSE;
  axis->output = is_stated ? stated[i] : ANF_DIM_UNKNOWN;
  if (axis->input < 0 || axis->kernel < 0)
    return TRUE;
  full = (axis->input - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1 + extra[i];
  if (is_stated || auto_pad == PADS_SAME_UPPER || auto_pad == PADS_SAME_LOWER)
    {
      axis->output = is_stated ? stated[i] : axis->input * axis->stride;
      split_padding (axis, full - axis->output, auto_pad);
    }
  else
    axis->output = full - axis->pad_begin - axis->pad_end;
  return axis->output >= 0
         || anf_fail (error, ANF_ERROR_TYPE, "the padding is more than the whole output");
}

/* The same for an axis of any other window. */
static gboolean
finish_axis (const AnfCall *call, AutoPad auto_pad, AnfWindowAxis *axis, GError **error)
{
  gint64 span, room;

  axis->output = call->op == &anf_op_global_average_pool ? 1 : ANF_DIM_UNKNOWN;
  if (axis->input < 0 || axis->kernel < 0)
    return TRUE;
  span = (axis->kernel - 1) * axis->dilation + 1;
  if (auto_pad == PADS_SAME_UPPER || auto_pad == PADS_SAME_LOWER)
    split_padding (axis, (axis->input - 1) / axis->stride * axis->stride + span - axis->input,
                   auto_pad);

  room = axis->pad_begin + axis->input + axis->pad_end - span;
  if (room >= 0 && anf_attrs_get_integer (call->attrs, "ceil_mode", 0) != 0)
    /* The last window may hang over the end, but may not start in the padding. */
    room = MIN (room + axis->stride - 1, MAX (axis->pad_begin + axis->input - 1, room));

  /* For a pool that is too large, ONNX's shape inference and its runtime round towards 0. */
  axis->output = room / axis->stride + 1;
  if (room < 0 && (call->op->family != ANF_FAMILY_POOLING || axis->input == 0 || axis->output < 0))
    return anf_fail (error, ANF_ERROR_TYPE,
                     "a window that spans %" G_GINT64_FORMAT
                     " does not fit in a padded input of %" G_GINT64_FORMAT,
                     span, axis->pad_begin + axis->input + axis->pad_end);
  return TRUE;
}

static gint64
per_group_times (gint64 dim, gint64 groups)
{
  return dim >= 0 || groups == 1 ? dim * groups : ANF_DIM_UNKNOWN;
}

static gboolean
read_window (const AnfCall *call, AnfWindow *window, GError **error)
{
  const AnfTensorType *x = anf_call_type (call, 0), *weights = anf_call_type (call, 1);
  gint64 kernel[ANF_WINDOW_AXES], strides[ANF_WINDOW_AXES], dilations[ANF_WINDOW_AXES],
      pads[2 * ANF_WINDOW_AXES];
  guint n_axes = x->rank - 2, auto_pad;

  if (x->rank < 3 || n_axes > ANF_WINDOW_AXES)
    return anf_fail (error, ANF_ERROR_TYPE,
                     "input 1 must have a batch, channels and 1 to 3 more dimensions");
  if (weights != NULL && weights->rank != x->rank)
    return anf_fail (error, ANF_ERROR_TYPE, "the weights must have the input's rank");
  if (!read_auto_pad (call, &auto_pad, error) || !read_kernel (call, n_axes, kernel, error)
      || !read_list (call, "strides", n_axes, 1, strides, error)
      || !read_list (call, "dilations", n_axes, 1, dilations, error)
      || !read_list (call, "pads", 2 * n_axes, 0, pads, error))
    return FALSE;

  *window = (AnfWindow){
    .batch = x->dims[0],
    .in_channels = x->dims[1],
    .out_channels = weights != NULL ? weights->dims[0] : x->dims[1],
    .groups = anf_attrs_get_integer (call->attrs, "group", 1),
  };
  if (window->groups < 1 || window->groups > LARGEST_ATTRIBUTE)
    return anf_fail (error, ANF_ERROR_TYPE, "'group' must be from 1 to %d", LARGEST_ATTRIBUTE);
  if (is_transposed (call))
    window->out_channels = per_group_times (call->args[1].type.dims[1], window->groups);
  for (guint i = 0; i < ANF_WINDOW_AXES; i++)
    window->axes[i] = (AnfWindowAxis){ 1, 1, 1, 1, 1, 0, 0 };
  for (guint i = 0; i < n_axes; i++)
    {
      AnfWindowAxis *axis = &window->axes[ANF_WINDOW_AXES - n_axes + i];

      *axis = (AnfWindowAxis){ x->dims[2 + i], 0,       kernel[i],       strides[i],
                               dilations[i],   pads[i], pads[n_axes + i] };
      if (axis->kernel == 0)
        return anf_fail (error, ANF_ERROR_TYPE, "the window is empty");
      if (auto_pad == PADS_NONE)
        axis->pad_begin = axis->pad_end = 0;
      if (is_transposed (call) ? !finish_transposed_axis (call, auto_pad, i, axis, error)
                               : !finish_axis (call, auto_pad, axis, error))
        return FALSE;
    }
  return TRUE;
}

AnfWindow
anf_call_window (const AnfCall *call)
{
  AnfWindow window;

  if (!read_window (call, &window, NULL))
    g_assert_not_reached ();
  return window;
}

static gboolean
infer_window (const AnfCall *call, AnfWindow *window, AnfTensorType *result, GError **error)
{
  const AnfTensorType *x = anf_call_type (call, 0);

  if (!read_window (call, window, error))
    return FALSE;
  *result = (AnfTensorType){ .dtype = x->dtype,
                             .rank = x->rank,
                             .dims = { window->batch, window->out_channels } };
  for (guint back = 1; back <= x->rank - 2; back++)
    result->dims[x->rank - back] = window->axes[ANF_WINDOW_AXES - back].output;
  return TRUE;
}

static gboolean
infer_conv (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const gint64 *weight_dims = call->args[1].type.dims;
  gint64 expected;
  AnfWindow window;

  if (!anf_rule_same_float (call, error) || !infer_window (call, &window, result, error))
    return FALSE;
  if (weight_dims[0] >= 0 && weight_dims[0] % window.groups != 0)
    return anf_fail (error, ANF_ERROR_TYPE, "'group' must divide the number of %s",
                     is_transposed (call) ? "channels" : "filters");
  expected =
      is_transposed (call) ? weight_dims[0] : per_group_times (weight_dims[1], window.groups);
  if (!anf_dims_may_agree (window.in_channels, expected))
    return anf_fail (error, ANF_ERROR_TYPE,
                     "the input has %" G_GINT64_FORMAT
                     " channels, but the weights expect %" G_GINT64_FORMAT,
                     window.in_channels, expected);
  return anf_rule_vector (call, 2, window.out_channels, "filter", error)
         && anf_rule_epilogue (call, result, error);
}

static gboolean
eval_conv (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfWindow window = anf_call_window (call);

  (is_transposed (call) ? anf_reference_conv_transpose : anf_reference_conv) (
      &window, anf_call_value (call, 0), anf_call_value (call, 1), anf_call_value (call, 2),
      call->scratch, result);
  anf_eval_epilogue (call, result);
  return TRUE;
}

static gint64
measure_conv (const AnfCall *call, const AnfTensorType *result)
{
  AnfWindow window = anf_call_window (call);

  return is_transposed (call) ? anf_reference_conv_transpose_scratch (&window)
                              : anf_reference_conv_scratch (&window);
}

static gboolean
infer_pool (const AnfCall *call, AnfTensorType *result, GError **error)
{
  gboolean is_quantised_max = (call->op == &anf_op_max_pool || call->op == &anf_op_arg_max_pool)
                              && anf_dtype_is_byte (call->args[0].type.dtype);
  AnfWindow window;

  return (is_quantised_max || anf_rule_same_float (call, error))
         && infer_window (call, &window, result, error);
}

AnfPooling
anf_call_pooling (const AnfCall *call)
{
  if (call->op == &anf_op_max_pool)
    return ANF_POOL_MAX;
  return anf_attrs_get_integer (call->attrs, "count_include_pad", 0) != 0
             ? ANF_POOL_AVERAGE_WITH_PADDING
             : ANF_POOL_AVERAGE;
}

static gboolean
eval_pool (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfWindow window = anf_call_window (call);

  anf_reference_pool (&window, anf_call_pooling (call), anf_call_value (call, 0), result);
  return TRUE;
}

static gboolean
infer_arg_max_pool (const AnfCall *call, AnfTensorType *result, GError **error)
{
  if (!infer_pool (call, result, error))
    return FALSE;
  result->dtype = ANF_DTYPE_INT64;
  return TRUE;
}

static gboolean
eval_arg_max_pool (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfWindow window = anf_call_window (call);

  anf_reference_arg_max_pool (&window, anf_attrs_get_integer (call->attrs, "storage_order", 0) != 0,
                              anf_call_value (call, 0), result);
  return TRUE;
}

AnfCall
anf_call_forward_pool (const AnfCall *call)
{
  return (AnfCall){ call->op == &anf_op_max_pool_gradient ? &anf_op_max_pool : &anf_op_average_pool,
                    call->attrs, 1, call->args };
}

static gboolean
infer_pool_gradient (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfCall pool = anf_call_forward_pool (call);

  return anf_rule_same_float (call, error) && infer_pool (&pool, result, error)
         && anf_rule_gradient_of (call, result, error);
}

static gboolean
eval_pool_gradient (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfCall pool = anf_call_forward_pool (call);
  AnfWindow window = anf_call_window (&pool);

  anf_reference_pool_gradient (&window, anf_call_pooling (&pool), anf_call_value (call, 0),
                               anf_call_value (call, 1), call->scratch, result);
  return TRUE;
}

static gint64
measure_pool_gradient (const AnfCall *call, const AnfTensorType *result)
{
  AnfCall pool = anf_call_forward_pool (call);
  AnfWindow window = anf_call_window (&pool);

  return anf_reference_pool_gradient_scratch (&window);
}

/* Padding counts like any other element. */
static double
count_conv (const AnfCall *call, const AnfTensorType *result)
{
  const AnfTensorType *weights = &call->args[1].type;
  double filter = (double) anf_dims_product (weights->rank - 1, weights->dims + 1);

  /* Transposed, it spreads each element of its input over a filter. */
  if (is_transposed (call))
    return 2 * filter * (double) anf_tensor_type_n_elements (&call->args[0].type)
           + anf_count_product_flops (call, result, 0);
  return anf_count_product_flops (call, result, filter);
}

static double
count_pool (const AnfCall *call, const AnfTensorType *result)
{
  AnfWindow window = anf_call_window (call);
  double flops = (double) anf_tensor_type_n_elements (result);

  for (guint i = 0; i < ANF_WINDOW_AXES; i++)
    flops *= (double) window.axes[i].kernel;
  return flops;
}

static double
count_pool_gradient (const AnfCall *call, const AnfTensorType *result)
{
  AnfCall pool = anf_call_forward_pool (call);

  return count_pool (&pool, &call->args[1].type);
}

/* The second output of ONNX's MaxPool. */
const AnfOp anf_op_arg_max_pool = {
  .name = "ArgMaxPool",
  .family = ANF_FAMILY_POOLING,
  .min_args = 1,
  .max_args = 1,
  .attrs = ANF_ATTRS (ANF_POOL_ATTRS, { "storage_order", ANF_ATTR_INTEGER }),
  .infer = infer_arg_max_pool,
  .eval = eval_arg_max_pool,
  .count_flops = count_pool,
};

const AnfOp anf_op_average_pool = {
  .name = "AveragePool",
  .family = ANF_FAMILY_POOLING,
  .min_args = 1,
  .max_args = 1,
  .attrs = ANF_ATTRS (ANF_POOL_ATTRS, { "count_include_pad", ANF_ATTR_INTEGER }),
  .nhwc_args = 1,
  .infer = infer_pool,
  .eval = eval_pool,
  .count_flops = count_pool,
  .gradient = anf_gradient_average_pool,
};

const AnfOp anf_op_conv = {
  .name = "Conv",
  .family = ANF_FAMILY_LINEAR,
  .min_args = 2,
  .max_args = 3,
  .attrs = ANF_ATTRS (ANF_CONV_ATTRS),
  .nhwc_args = 1,
  .infer = infer_conv,
  .eval = eval_conv,
  .measure_scratch = measure_conv,
  .count_flops = count_conv,
  .gradient = anf_gradient_conv,
};

const AnfOp anf_op_conv_transpose = {
  .name = "ConvTranspose",
  .family = ANF_FAMILY_LINEAR,
  .min_args = 2,
  .max_args = 3,
  .attrs = ANF_ATTRS (ANF_CONV_TRANSPOSE_ATTRS),
  .infer = infer_conv,
  .eval = eval_conv,
  .measure_scratch = measure_conv,
  .count_flops = count_conv,
  .gradient = anf_gradient_conv,
};

const AnfOp anf_op_fused_conv = {
  .name = "FusedConv",
  .family = ANF_FAMILY_LINEAR,
  .min_args = 2,
  .max_args = ANF_EPILOGUE_MAX_ARGS,
  .attrs = ANF_ATTRS (ANF_CONV_ATTRS, ANF_EPILOGUE_ATTRS),
  .nhwc_args = 1 | 1 << ANF_EPILOGUE_ADDEND,
  .infer = infer_conv,
  .eval = eval_conv,
  .measure_scratch = measure_conv,
  .count_flops = count_conv,
};

const AnfOp anf_op_fused_conv_transpose = {
  .name = "FusedConvTranspose",
  .family = ANF_FAMILY_LINEAR,
  .min_args = 2,
  .max_args = ANF_EPILOGUE_MAX_ARGS,
  .attrs = ANF_ATTRS (ANF_CONV_TRANSPOSE_ATTRS, ANF_EPILOGUE_ATTRS),
  .infer = infer_conv,
  .eval = eval_conv,
  .measure_scratch = measure_conv,
  .count_flops = count_conv,
};

const AnfOp anf_op_global_average_pool = {
  .name = "GlobalAveragePool",
  .family = ANF_FAMILY_POOLING,
  .min_args = 1,
  .max_args = 1,
  .nhwc_args = 1,
  .infer = infer_pool,
  .eval = eval_pool,
  .count_flops = count_pool,
  .gradient = anf_gradient_global_average_pool,
};

const AnfOp anf_op_max_pool = {
  .name = "MaxPool",
  .family = ANF_FAMILY_POOLING,
  .min_args = 1,
  .max_args = 1,
  .attrs = ANF_ATTRS (ANF_POOL_ATTRS),
  .nhwc_args = 1,
  .infer = infer_pool,
  .eval = eval_pool,
  .count_flops = count_pool,
  .gradient = anf_gradient_max_pool,
};

/* These take the pool's input and the gradient of its result. */
#define POOL_GRADIENT(spelling)                                                                    \
  .name = (spelling), .family = ANF_FAMILY_POOLING, .min_args = 2, .max_args = 2,                  \
  .infer = infer_pool_gradient, .eval = eval_pool_gradient,                                        \
  .measure_scratch = measure_pool_gradient, .count_flops = count_pool_gradient

const AnfOp anf_op_average_pool_gradient = {
  POOL_GRADIENT ("AveragePoolGradient"),
  .attrs = ANF_ATTRS (ANF_POOL_ATTRS, { "count_include_pad", ANF_ATTR_INTEGER }),
  .gradient = anf_gradient_average_pool_gradient,
};

const AnfOp anf_op_max_pool_gradient = {
  POOL_GRADIENT ("MaxPoolGradient"),
  .attrs = ANF_ATTRS (ANF_POOL_ATTRS),
  .gradient = anf_gradient_max_pool_gradient,
};
