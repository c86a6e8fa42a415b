/* Ops that move elements, whatever their dtype, or fill a shape. */
#include "runtime/cuda/units.h"

#include "ir/ops/rules.h"
#include "ir/ops/shape.h"
#include "ir/ops/slicing.h"
#include "kernels/cuda/sources.h"
#include "kernels/reference/walk.h"

/* As in transpose.cu and concat.cu. */
#define TILE 32
#define MOST_PARTS 64

/* With a shorter side, most threads of a tile would be idle. */
#define LEAST_TILED_SIDE 8

typedef struct
{
  gconstpointer x;
  gpointer result;
  gint64 n_units;
  gint64 dims[ANF_MAX_RANK];
  gint64 strides[ANF_MAX_RANK];
  gint32 rank;
  gint32 load_bytes;
  gint32 store_bytes;
} StridedArgs;

typedef struct
{
  gconstpointer x;
  gpointer result;
  gint64 n_tiles;
  gint64 dims[ANF_MAX_RANK];
  gint64 x_strides[ANF_MAX_RANK];
  gint64 result_strides[ANF_MAX_RANK];
  gint32 rank;
} TransposeArgs;

/* Lists the axes from the last on. Neighbours that step evenly become one. */
static void
merge_strides (const gint64 *strides, const AnfTensor *result, StridedArgs *args)
{
  for (guint axis = result->rank; axis-- > 0;)
    {
      gint last = args->rank - 1;

      if (result->dims[axis] == 1)
        continue;
      if (last >= 0 && strides[axis] == args->strides[last] * args->dims[last])
        args->dims[last] *= result->dims[axis];
      else
        {
          args->dims[args->rank] = result->dims[axis];
          args->strides[args->rank++] = strides[axis];
        }
    }
}

/* Takes several elements at a time, if the rows are of neighbours or of one element. */
static void
widen (StridedArgs *args)
{
  gint64 size = args->load_bytes, factor;
  guint64 bits = (guintptr) args->result | args->dims[0] * size;
  gboolean repeats = args->strides[0] == 0;

  if (args->rank == 0 || (!repeats && args->strides[0] != 1))
    return;
  for (gint axis = 1; !repeats && axis < args->rank; axis++)
    bits |= args->strides[axis] * size;
  args->store_bytes = anf_cuda_widest_unit (repeats ? bits : bits | (guintptr) args->x);
  factor = args->store_bytes / size;
  args->dims[0] /= factor;
  args->n_units /= factor;
  if (repeats)
    return;
  args->load_bytes = args->store_bytes;
  for (gint axis = 1; axis < args->rank; axis++)
    args->strides[axis] /= factor;
}

/* The axis along the rows of x, if it is worth tiles, or else 0. */
static gint
find_tiled_axis (const StridedArgs *args)
{
  for (gint axis = 1; axis < args->rank; axis++)
    if (args->strides[axis] == 1 && args->strides[0] != 0
        && MIN (args->dims[0], args->dims[axis]) >= LEAST_TILED_SIDE)
      return axis;
  return 0;
}

static gboolean
copy_by_tiles (const StridedArgs *strided, gint tiled_axis, AnfStream *stream, GError **error)
{
  TransposeArgs args = { strided->x, strided->result, 1, .rank = strided->rank };
  char prelude[32];

  for (gint axis = 0; axis < args.rank; axis++)
    {
      gint from = axis == 1 ? tiled_axis : axis == tiled_axis ? 1 : axis;

      args.dims[axis] = strided->dims[from];
      args.x_strides[axis] = strided->strides[from];
      args.result_strides[axis] = anf_dims_product (from, strided->dims);
      args.n_tiles *= axis < 2 ? (args.dims[axis] + TILE - 1) / TILE : args.dims[axis];
    }
  g_snprintf (prelude, sizeof prelude, "typedef u%d T;", 8 * strided->load_bytes);
  return anf_cuda_launch (stream, prelude, anf_cuda_source_transpose,
                          anf_cuda_count_blocks (args.n_tiles * ANF_CUDA_THREADS), &args,
                          sizeof args, error);
}

/* Fills @result with the elements of @x from @offset on, with a stride for each of its axes. */
static gboolean
copy_strided (const AnfTensor *x, gint64 offset, const gint64 *strides, AnfTensor *result,
              AnfStream *stream, GError **error)
{
  gint32 size = anf_dtype_size (x->dtype);
  StridedArgs args = { (const char *) x->data + offset * size, result->data, result->n_elements,
                       .load_bytes = size, .store_bytes = size };
  gint tiled_axis;

  merge_strides (strides, result, &args);
  tiled_axis = find_tiled_axis (&args);
  if (tiled_axis != 0)
    return copy_by_tiles (&args, tiled_axis, stream, error);
  widen (&args);
  return anf_cuda_launch (stream, "", anf_cuda_source_strided, anf_cuda_count_blocks (args.n_units),
                          &args, sizeof args, error);
}

static gboolean
run_transpose (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *x = anf_call_value (call, 0);
  guint permutation[ANF_MAX_RANK];
  gint64 strides[ANF_MAX_RANK] = { 0 };

  if (!anf_transpose_permutation (call->attrs, result->rank, permutation, error))
    return FALSE;
  for (guint axis = 0; axis < result->rank; axis++)
    strides[axis] = anf_tensor_stride (x, permutation[axis]);
  return copy_strided (x, 0, strides, result, call->stream, error);
}

static gboolean
run_slice (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *x = anf_call_value (call, 0);
  gint64 starts[ANF_MAX_RANK], steps[ANF_MAX_RANK], offset = 0;
  AnfTensorType type;

  if (!anf_slice_read (call, starts, steps, &type, error))
    return FALSE;
  for (guint axis = 0; axis < result->rank; axis++)
    {
      offset += starts[axis] * anf_tensor_stride (x, axis);
      /* A step that is never taken may be of any size. */
      steps[axis] = result->dims[axis] > 1 ? steps[axis] * anf_tensor_stride (x, axis) : 0;
    }
  return copy_strided (x, offset, steps, result, call->stream, error);
}

static gboolean
run_expand (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *x = anf_call_value (call, 0);
  AnfWalk walk;

  anf_walk_init (&walk, result->rank, result->dims);
  anf_walk_broadcast (&walk, 0, x->rank, x->dims);
  return copy_strided (x, 0, walk.strides[0], result, call->stream, error);
}

static gboolean
run_to_layout (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  return anf_tensor_transfer (anf_call_value (call, 0), result, call->stream, error);
}

static gboolean
run_constant_of_shape (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *value = anf_call_value (call, 1);
  const gint64 zeros[ANF_MAX_RANK] = { 0 };

  if (value != NULL)
    return copy_strided (value, 0, zeros, result, call->stream, error);
  return anf_cuda->fill (call->stream->queue, result->data, zeros, anf_dtype_size (result->dtype),
                         result->n_elements, error);
}

typedef struct
{
  gpointer result;
  gint64 n_rows;
  gint64 row_stride;
  gint32 n_parts;
  gint32 unit_bytes;
  gconstpointer parts[MOST_PARTS];
  gint64 starts[MOST_PARTS + 1];
} ConcatArgs;

/* The sizes in @args are still in bytes. */
static gboolean
place_parts (ConcatArgs args, AnfStream *stream, GError **error)
{
  guint64 bits = (guintptr) args.result | args.row_stride;

  for (gint i = 0; i < args.n_parts; i++)
    bits |= (guintptr) args.parts[i] | args.starts[i + 1];
  args.unit_bytes = anf_cuda_widest_unit (bits);
  args.row_stride /= args.unit_bytes;
  for (gint i = 1; i <= args.n_parts; i++)
    args.starts[i] /= args.unit_bytes;
  return anf_cuda_launch (stream, "", anf_cuda_source_concat,
                          anf_cuda_count_blocks (args.n_rows * args.starts[args.n_parts]), &args,
                          sizeof args, error);
}

static gboolean
run_concat (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  ConcatArgs args = { result->data };
  guint axis;

  if (!anf_rule_axis_attr (call, 0, &axis, error))
    return FALSE;
  args.n_rows = anf_dims_product (axis, result->dims);
  args.row_stride = (gint64) anf_tensor_bytes (result) / args.n_rows;
  for (guint i = 0; i < call->n_args;)
    {
      for (args.n_parts = 0; i < call->n_args && args.n_parts < MOST_PARTS; i++)
        {
          const AnfTensor *part = anf_call_value (call, i);

          if (part->n_elements == 0)
            continue;
          args.parts[args.n_parts++] = part->data;
          args.starts[args.n_parts] =
              args.starts[args.n_parts - 1] + (gint64) anf_tensor_bytes (part) / args.n_rows;
        }
      if (args.n_parts > 0 && !place_parts (args, call->stream, error))
        return FALSE;
      args.result = (char *) args.result + args.starts[args.n_parts];
    }
  return TRUE;
}

typedef struct
{
  gint64 size, before, n_cropped, n_kept, stride;
} PadAxis;

typedef struct
{
  gconstpointer x;
  gconstpointer value;
  gpointer result;
  gint64 n_elements;
  PadAxis axes[ANF_MAX_RANK];
  gint32 rank;
  gint32 mode;
  gint32 element_bytes;
} PadArgs;

/* Lists the axes from the last on. Neighbours that are left as they are become one. */
static void
list_pad_axes (const AnfTensor *x, const AnfPadding *padding, PadArgs *args)
{
  gboolean follows_whole = FALSE;

  for (guint axis = x->rank; axis-- > 0;)
    {
      gint64 before = padding->before[axis], after = padding->after[axis], size = x->dims[axis];
      gboolean is_whole = before == 0 && after == 0;

      if (is_whole && follows_whole)
        args->axes[args->rank - 1].n_kept = args->axes[args->rank - 1].size *= size;
      else
        args->axes[args->rank++] =
            (PadAxis){ before + size + after, MAX (before, 0), MAX (-before, 0),
                       size + MIN (before, 0) + MIN (after, 0), anf_tensor_stride (x, axis) };
      follows_whole = is_whole;
    }
}

static gboolean
run_pad (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *x = anf_call_value (call, 0);
  PadArgs args = { x->data, NULL, result->data, result->n_elements,
                   .element_bytes = anf_dtype_size (x->dtype) };
  AnfPadding padding;
  AnfTensorType type;

  if (!anf_pad_read (call, &padding, &type, error))
    return FALSE;
  args.value = padding.value != NULL ? padding.value->data : NULL;
  args.mode = padding.mode;
  list_pad_axes (x, &padding, &args);
  return anf_cuda_launch (call->stream, "", anf_cuda_source_pad,
                          anf_cuda_count_blocks (args.n_elements), &args, sizeof args, error);
}

static gboolean
run_range (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *start = anf_call_value (call, 0), *delta = anf_call_value (call, 2);
  const struct
  {
    gpointer result;
    gint64 n_elements;
    double real_start, real_delta;
    gint64 start, delta;
    gint32 is_real;
    gint32 element_bytes;
  } args = {
    result->data,
    result->n_elements,
    anf_tensor_get_real (start, 0),
    anf_tensor_get_real (delta, 0),
    anf_tensor_get_integer (start, 0),
    anf_tensor_get_integer (delta, 0),
    anf_dtype_is_float (result->dtype),
    anf_dtype_size (result->dtype),
  };

  return anf_cuda_launch (call->stream, "", anf_cuda_source_range,
                          anf_cuda_count_blocks (args.n_elements), &args, sizeof args, error);
}

static gboolean
run_uniform (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const struct
  {
    gconstpointer key;
    gpointer result;
    gint64 n_elements;
  } args = { anf_call_value (call, 0)->data, result->data, result->n_elements };

  return anf_cuda_launch (call->stream, "", anf_cuda_source_uniform,
                          anf_cuda_count_blocks (args.n_elements), &args, sizeof args, error);
}

#define ARG(i) (1u << (i))

const AnfCudaRule anf_cuda_moving_rules[] = {
  { &anf_op_concat, &(const AnfKernel){ "concat", run_concat } },
  { &anf_op_constant_of_shape, &(const AnfKernel){ "fill", run_constant_of_shape }, ARG (0) },
  { &anf_op_expand, &(const AnfKernel){ "expand", run_expand }, ARG (1) },
  { &anf_op_pad, &(const AnfKernel){ "pad", run_pad }, ARG (1) | ARG (3) },
  { &anf_op_range, &(const AnfKernel){ "range", run_range }, ARG (0) | ARG (1) | ARG (2) },
  { &anf_op_slice, &(const AnfKernel){ "slice", run_slice },
    ARG (1) | ARG (2) | ARG (3) | ARG (4) },
  { &anf_op_to_layout, &(const AnfKernel){ "copy", run_to_layout } },
  { &anf_op_transpose, &(const AnfKernel){ "transpose", run_transpose } },
  { &anf_op_uniform, &(const AnfKernel){ "uniform", run_uniform }, ARG (1) },
  { NULL },
};
