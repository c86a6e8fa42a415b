/* Reductions and cumulative sums. Floats accumulate as doubles, and integers in 64 bits. */
#include "runtime/cuda/places.h"

#include "ir/ops/reduction.h"
#include "kernels/cuda/sources.h"

/* Lines are cut into parts only while each member of a team keeps this many elements. */
#define LEAST_SHARE 16

/* The largest Partial of reduce.cu. */
#define PARTIAL_BYTES 16

/* The lines of a tensor along some axes, and how they are shared out. */
typedef struct
{
  guint axes;
  gint64 n_lines, length;
  AnfCudaTeams teams;
  gint64 n_parts, part_length;
} Plan;

static Plan
plan_lines (const AnfCall *call, const AnfTensorType *result)
{
  const AnfTensorType *x = &call->args[0].type;
  Plan plan = { anf_call_reduced_axes (call, result), 1, 1 };
  gint64 n_adjacent = 1;

  for (guint axis = 0; axis < x->rank; axis++)
    if (!(plan.axes >> axis & 1))
      {
        plan.n_lines *= x->dims[axis];
        n_adjacent *= x->dims[axis];
      }
    else if (x->dims[axis] != 1)
      {
        plan.length *= x->dims[axis];
        n_adjacent = 1;
      }
  plan.teams = anf_cuda_form_teams (plan.n_lines, plan.length, n_adjacent);
  plan.n_parts =
      MIN (ANF_CUDA_BUSY_THREADS / plan.n_lines, plan.length / LEAST_SHARE) / plan.teams.size;
  plan.n_parts = MAX (plan.n_parts, 1);
  plan.part_length = (plan.length + plan.n_parts - 1) / plan.n_parts;
  return plan;
}

static gint64
measure_partials (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  Plan plan;

  if (call->op != &anf_op_sum_to_shape && anf_call_type (call, 1) != NULL
      && anf_call_value (call, 1) == NULL)
    return MIN (ANF_CUDA_BUSY_THREADS,
                anf_tensor_type_n_elements (&call->args[0].type) / LEAST_SHARE)
           * PARTIAL_BYTES;
  plan = plan_lines (call, result);
  return plan.n_parts > 1 ? plan.n_lines * plan.n_parts * PARTIAL_BYTES : 0;
}

typedef enum
{
  MODE_SUM,
  MODE_PRODUCT,
  MODE_EXTREME
} Mode;

static Mode
mode_of (const AnfOp *op)
{
  if (op == &anf_op_reduce_max || op == &anf_op_reduce_min || op == &anf_op_arg_max
      || op == &anf_op_arg_min)
    return MODE_EXTREME;
  return op == &anf_op_reduce_prod ? MODE_PRODUCT : MODE_SUM;
}

static gboolean
launch (const AnfCall *call, const char *source, gint64 n_threads, gconstpointer args,
        gsize args_bytes, GError **error)
{
  AnfDType dtype = call->args[0].type.dtype;
  const char *type = anf_cuda_type_name (dtype),
             *sum = anf_dtype_is_float (dtype) ? "double" : "u64";
  Mode mode = mode_of (call->op);
  char prelude[80];

  g_snprintf (prelude, sizeof prelude, "typedef %s T; typedef %s Wide; const int MODE = %d;", type,
              mode == MODE_EXTREME ? type : sum, mode);
  return anf_cuda_launch (call->stream, prelude, source, anf_cuda_count_blocks (n_threads), args,
                          args_bytes, error);
}

typedef struct
{
  gconstpointer x, earlier;
  gpointer partials, result;
  AnfCudaPlaces kept, reduced;
  AnfCudaDivisor n_outputs;
  gint64 length, n_parts, part_length;
  gint64 divisor;
  guint64 empty;
  AnfCudaTeams teams;
  gint64 seeks_largest, seeks_last, gives_position;
} ReduceArgs;

static gboolean
launch_reduction (const AnfCall *call, const ReduceArgs *args, GError **error)
{
  return launch (call, anf_cuda_source_reduce,
                 args->n_outputs.value * args->n_parts * args->teams.size, args, sizeof *args,
                 error);
}

static gboolean
run_reduction (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfOp *op = call->op;
  const AnfTensor *x = call->args[0].value;
  AnfTensorType type = anf_tensor_type_of (result);
  Plan plan = plan_lines (call, &type);
  gboolean seeks_largest = op == &anf_op_reduce_max || op == &anf_op_arg_max;
  ReduceArgs args = {
    .x = x->data,
    .partials = plan.n_parts > 1 ? call->scratch : NULL,
    .result = result->data,
    .kept = anf_cuda_places_along (x, x, ~plan.axes),
    .reduced = anf_cuda_places_along (x, x, plan.axes),
    .n_outputs = anf_cuda_divisor (plan.n_lines),
    .length = plan.length,
    .n_parts = plan.n_parts,
    .part_length = plan.part_length,
    .divisor = op == &anf_op_reduce_mean || op == &anf_op_global_average_pool ? plan.length : -1,
    .empty = anf_cuda_limit_bits (x->dtype, seeks_largest),
    .teams = plan.teams,
    .seeks_largest = seeks_largest,
    .seeks_last = anf_attrs_get_integer (call->attrs, "select_last_index", 0) != 0,
    .gives_position = op == &anf_op_arg_max || op == &anf_op_arg_min,
  };

  if (op == &anf_op_sum_to_shape && plan.axes == 0)
    return anf_tensor_transfer (x, result, call->stream, error);
  if (!launch_reduction (call, &args, error))
    return FALSE;
  if (plan.n_parts == 1)
    return TRUE;
  args.earlier = g_steal_pointer (&args.partials);
  args.length = args.part_length = plan.n_parts;
  args.n_parts = 1;
  args.teams = anf_cuda_form_teams (plan.n_lines, args.length, 1);
  return launch_reduction (call, &args, error);
}

typedef struct
{
  gconstpointer x;
  gpointer result, totals;
  AnfCudaPlaces lines;
  AnfCudaDivisor n_lines;
  gint64 start, step;
  gint64 length, n_parts, part_length;
  AnfCudaTeams teams;
  gint64 is_exclusive;
} CumulateArgs;

static gboolean
run_cum_sum (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *x = call->args[0].value;
  Plan plan = plan_lines (call, &call->args[0].type);
  gint64 stride = anf_cuda_places_along (x, x, plan.axes).strides[0];
  gint64 n_threads = plan.n_lines * plan.n_parts * plan.teams.size;
  gboolean reverses = anf_attrs_get_integer (call->attrs, "reverse", 0) != 0;
  CumulateArgs args = {
    .x = x->data,
    .totals = call->scratch,
    .lines = anf_cuda_places_along (x, x, ~plan.axes),
    .n_lines = anf_cuda_divisor (plan.n_lines),
    .start = reverses ? (plan.length - 1) * stride : 0,
    .step = reverses ? -stride : stride,
    .length = plan.length,
    .n_parts = plan.n_parts,
    .part_length = plan.part_length,
    .teams = plan.teams,
    .is_exclusive = anf_attrs_get_integer (call->attrs, "exclusive", 0) != 0,
  };

  if (plan.n_parts > 1
      && !launch (call, anf_cuda_source_cumulate, n_threads, &args, sizeof args, error))
    return FALSE;
  args.result = result->data;
  return launch (call, anf_cuda_source_cumulate, n_threads, &args, sizeof args, error);
}

static const AnfKernel cum_sum_kernel = { "cumulate", run_cum_sum, NULL, measure_partials };
static const AnfKernel reduction_kernel = { "reduce", run_reduction, NULL, measure_partials };

const AnfCudaRule anf_cuda_reducing_rules[] = {
  { &anf_op_arg_max, &reduction_kernel },
  { &anf_op_arg_min, &reduction_kernel },
  { &anf_op_cum_sum, &cum_sum_kernel, 1 << 1 },
  { &anf_op_global_average_pool, &reduction_kernel },
  { &anf_op_reduce_max, &reduction_kernel, 1 << 1 },
  { &anf_op_reduce_mean, &reduction_kernel, 1 << 1 },
  { &anf_op_reduce_min, &reduction_kernel, 1 << 1 },
  { &anf_op_reduce_prod, &reduction_kernel, 1 << 1 },
  { &anf_op_reduce_sum, &reduction_kernel, 1 << 1 },
  { &anf_op_sum_to_shape, &reduction_kernel, 1 << 1 },
  { NULL },
};
