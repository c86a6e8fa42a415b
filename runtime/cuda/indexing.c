/* Gathers and scatters. A scatter uses no atomics, and rounds just as the reference does. */
#include "runtime/cuda/units.h"

#include "ir/ops/indexing.h"
#include "ir/ops/rules.h"
#include "kernels/cuda/sources.h"

/* As in sort-picks.cu and picks.cuh. */
#define TILE 1024
#define ENTRY_BYTES 16

/* A thread goes along a whole line of picks if that is short, or there are threads enough. */
#define LONGEST_SHORT_LINE 16
#define ENOUGH_THREADS 32768

typedef struct
{
  gconstpointer indices;
  AnfCudaFailure *failure;
  gint64 count;
  gint64 dims[ANF_MAX_RANK];
  gint64 strides[ANF_MAX_RANK];
  gint64 tuple_strides[ANF_MAX_RANK];
  gint64 chosen_dims[ANF_MAX_RANK];
  gint64 chosen_strides[ANF_MAX_RANK];
  gint32 rank;
  gint32 depth;
  gint32 index_bytes;
  gint32 site;
} Picks;

typedef struct
{
  Picks picks;
  gconstpointer x;
  gpointer result;
  gint64 run_units;
  gint32 unit_bytes;
} GatherArgs;

typedef struct
{
  Picks picks;
  gpointer entries;
  gint64 span;
  gint64 distance;
} SortArgs;

typedef struct
{
  Picks picks;
  gconstpointer updates;
  gpointer result;
  gconstpointer sorted;
  gint64 run_length;
  gint64 line_length;
  gint64 line_stride;
  gint32 reduction;
} ScatterArgs;

/* Adds an axis outside those so far. */
static void
add_axis (Picks *picks, gint64 size, gint64 stride, gint64 tuple_stride)
{
  picks->count *= size;
  if (size == 1)
    return;
  picks->dims[picks->rank] = size;
  picks->strides[picks->rank] = stride;
  picks->tuple_strides[picks->rank++] = tuple_stride;
}

static gint64
count_between (const AnfTensorType *type, guint begin, guint end)
{
  return anf_dims_product (end - begin, type->dims + begin);
}

/* The axis that the first index of a tuple chooses on. The type rule has checked it. */
static guint
first_chosen_axis (const AnfCall *call)
{
  guint axis = 0;

  if (call->op == &anf_op_gather_nd)
    return anf_attrs_get_integer (call->attrs, "batch_dims", 0);
  anf_rule_axis_attr (call, 0, &axis, NULL);
  return axis;
}

/* Needs only the types. Gives the length of a run. */
static gint64
describe_picks (const AnfCall *call, Picks *picks)
{
  const AnfTensorType *x = &call->args[0].type, *indices = &call->args[1].type;
  gboolean by_tuples = call->op == &anf_op_gather_nd || call->op == &anf_op_scatter_nd;
  gboolean by_elements = !by_tuples && call->op != &anf_op_gather;
  guint axis = first_chosen_axis (call), depth = by_tuples ? indices->dims[indices->rank - 1] : 1;
  guint run_axis = by_elements ? x->rank : axis + depth;

  *picks = (Picks){ .count = 1, .depth = depth, .index_bytes = anf_dtype_size (indices->dtype) };
  for (guint k = 0; k < depth; k++)
    {
      picks->chosen_dims[k] = x->dims[axis + k];
      picks->chosen_strides[k] = count_between (x, axis + k + 1, run_axis);
    }
  if (by_elements)
    for (guint i = x->rank; i-- > 0;)
      add_axis (picks, indices->dims[i], i != axis ? count_between (x, i + 1, run_axis) : 0,
                picks->count);
  else
    {
      add_axis (picks,
                by_tuples ? count_between (indices, axis, indices->rank - 1)
                          : count_between (indices, 0, indices->rank),
                0, 1);
      add_axis (picks, count_between (x, 0, axis), count_between (x, axis, run_axis),
                by_tuples ? picks->count : 0);
    }
  return count_between (x, run_axis, x->rank);
}

static void
bind_picks (const AnfCall *call, Picks *picks)
{
  picks->indices = anf_call_value (call, 1)->data;
  picks->failure = anf_cuda->expect_failure (call->stream->queue,
                                             g_intern_static_string (call->op->name), &picks->site);
}

static gboolean
run_gather (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  GatherArgs args = { .x = anf_call_value (call, 0)->data, .result = result->data };
  gint64 run_bytes = describe_picks (call, &args.picks) * (gint64) anf_dtype_size (result->dtype);

  bind_picks (call, &args.picks);
  args.unit_bytes = anf_cuda_widest_unit ((guintptr) args.x | (guintptr) args.result | run_bytes);
  args.run_units = run_bytes / args.unit_bytes;
  return anf_cuda_launch (call->stream, "", anf_cuda_source_gather,
                          anf_cuda_count_blocks (args.picks.count * args.run_units), &args,
                          sizeof args, error);
}

/* Needs only the types. Gives whether the picks are to be sorted. */
static gboolean
plan_scatter (const AnfCall *call, ScatterArgs *args)
{
  const AnfTensorType *indices = &call->args[1].type;
  guint axis = first_chosen_axis (call);

  args->run_length = describe_picks (call, &args->picks);
  args->line_length = call->op == &anf_op_scatter_nd ? args->picks.count : indices->dims[axis];
  args->line_stride =
      call->op == &anf_op_scatter_nd ? 1 : count_between (indices, axis + 1, indices->rank);
  return args->line_length > LONGEST_SHORT_LINE
         && args->picks.count / args->line_length * args->run_length < ENOUGH_THREADS;
}

static gint64
measure_scatter (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  ScatterArgs args;

  return plan_scatter (call, &args) ? args.picks.count * ENTRY_BYTES : 0;
}

static gboolean
sort_picks (const Picks *picks, gpointer entries, AnfStream *stream, GError **error)
{
  guint n_tiles = anf_cuda_count_blocks ((picks->count + TILE - 1) / TILE * ANF_CUDA_THREADS);
  SortArgs args = { *picks, entries };

  for (args.span = TILE; args.span == TILE || args.span / 2 < picks->count; args.span *= 2)
    for (args.distance = args.span / 2; args.distance >= TILE / 2; args.distance /= 2)
      if (!anf_cuda_launch (stream, "", anf_cuda_source_sort_picks,
                            args.distance < TILE ? n_tiles : anf_cuda_count_blocks (picks->count),
                            &args, sizeof args, error))
        return FALSE;
  return TRUE;
}

static gboolean
run_scatter (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  ScatterArgs args = { .updates = anf_call_value (call, 2)->data, .result = result->data };
  const char *type = result->dtype == ANF_DTYPE_BOOL ? "bool" : anf_cuda_type_name (result->dtype);
  gboolean sorts = plan_scatter (call, &args);
  AnfScatterReduction reduction;
  char prelude[64];

  if (!anf_scatter_read_reduction (call, &reduction, error)
      || !anf_tensor_transfer (anf_call_value (call, 0), result, call->stream, error))
    return FALSE;
  if (args.picks.count == 0)
    return TRUE;
  args.reduction = reduction;
  bind_picks (call, &args.picks);
  if (sorts)
    {
      if (!sort_picks (&args.picks, call->scratch, call->stream, error))
        return FALSE;
      args.sorted = call->scratch;
      args.line_length = 1;
    }
  g_snprintf (prelude, sizeof prelude, "typedef %s T;\ntypedef %s Wrapping;", type,
              anf_dtype_is_float (result->dtype) ? type : "u64");
  return anf_cuda_launch (
      call->stream, prelude, anf_cuda_source_scatter,
      anf_cuda_count_blocks (args.picks.count / args.line_length * args.run_length), &args,
      sizeof args, error);
}

static const AnfKernel gather = { "gather", run_gather };
static const AnfKernel scatter = { "scatter", run_scatter, NULL, measure_scatter };

const AnfCudaRule anf_cuda_indexing_rules[] = {
  { &anf_op_gather, &gather },      { &anf_op_gather_elements, &gather },
  { &anf_op_gather_nd, &gather },   { &anf_op_scatter_elements, &scatter },
  { &anf_op_scatter_nd, &scatter }, { NULL },
};
