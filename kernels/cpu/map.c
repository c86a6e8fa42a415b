#include "kernels/cpu/isa.h"

#define BLOCK ANF_MAP_BLOCK
#define BLOCKS_PER_TASK 64
#define PREFETCH_DISTANCE ((gint64) 4 * BLOCK)

/* How an operand is read. Neighbouring axes that it treats alike are joined, the innermost first.
 */
typedef struct
{
  const AnfTensor *tensor;
  guint rank;
  gint64 dims[ANF_MAX_RANK + 1];
  gint64 strides[ANF_MAX_RANK + 1];
} Reader;

typedef struct
{
  const AnfIsa *isa;
  const AnfMap *map;
  Reader readers[ANF_MAP_MOST_OPERANDS];
  AnfTensor *result;
  const float *streams[ANF_MAP_MOST_OPERANDS + 1]; /* the floats that are gone through in order */
  guint n_streams;
  AnfLink links[ANF_MAP_MOST_STEPS];
  guint n_linked[ANF_MAP_MOST_STEPS]; /* the steps that run as links from this one on, or 0 */
} Job;

static void
reader_init (Reader *reader, const AnfTensor *tensor, const AnfTensor *result)
{
  gint64 stride = 1;

  reader->tensor = tensor;
  reader->rank = 0;
  for (guint back = 1; back <= result->rank; back++)
    {
      gint64 size = result->dims[result->rank - back];
      gboolean repeats = back > tensor->rank || tensor->dims[tensor->rank - back] == 1;

      if (size == 1)
        continue;
      if (reader->rank > 0 && (reader->strides[reader->rank - 1] == 0) == repeats)
        reader->dims[reader->rank - 1] *= size;
      else
        {
          reader->dims[reader->rank] = size;
          reader->strides[reader->rank++] = repeats ? 0 : stride;
        }
      stride *= repeats ? 1 : size;
    }
  /* So that there is always an innermost axis. */
  reader->dims[reader->rank] = 1;
  reader->strides[reader->rank] = 1;
}

static gint64
locate (const Reader *reader, gint64 position)
{
  gint64 offset = 0;

  for (guint axis = 0; axis < reader->rank; axis++)
    {
      offset += position % reader->dims[axis] * reader->strides[axis];
      position /= reader->dims[axis];
    }
  return offset;
}

/* Returns the operand's floats for @length positions from @first on: where they lie, or in @block.
 */
static const float *
read_block (const AnfIsa *isa, const Reader *reader, gint64 first, gint64 length, float *block)
{
  const AnfTensor *tensor = reader->tensor;

  for (gint64 done = 0, run; done < length; done += run)
    {
      gint64 offset = reader->rank > 1 ? locate (reader, first + done) : first * reader->strides[0];

      run = reader->rank > 1
                ? MIN (length - done, reader->dims[0] - (first + done) % reader->dims[0])
                : length;
      if (reader->strides[0] == 0)
        isa->fill ((float) anf_tensor_get_real (tensor, offset), run, block + done);
      else if (tensor->dtype == ANF_DTYPE_BOOL)
        isa->widen_bools ((const guint8 *) tensor->data + offset, run, block + done);
      else if (run == length)
        return (const float *) tensor->data + offset;
      else
        memcpy (block + done, (const float *) tensor->data + offset, run * sizeof (float));
    }
  return block;
}

/* While a block is computed, no memory would else be on its way. */
static void
prefetch (const Job *job, gint64 first)
{
  for (guint k = 0; k < job->n_streams && first + BLOCK <= job->result->n_elements; k++)
    for (gint64 i = 0; i < BLOCK; i += ANF_ALIGNMENT / sizeof (float))
      __builtin_prefetch (job->streams[k] + first + i);
}

static void
map_block (const Job *job, gint64 first, gint64 length, const float **values,
           float (*blocks)[BLOCK])
{
  const AnfMap *map = job->map;
  gboolean gives_floats = job->result->dtype == ANF_DTYPE_FLOAT32;
  float *out = NULL;

  for (guint i = 0; i < map->n_operands; i++)
    /* A single number fills its block once. */
    if (values[i] == NULL || job->readers[i].tensor->n_elements > 1)
      values[i] = read_block (job->isa, &job->readers[i], first, length, blocks[i]);
  prefetch (job, first + PREFETCH_DISTANCE);
  for (guint i = 0, next; i < map->n_steps; i = next)
    {
      const float *args[ANF_MAX_SCALAR_OPERANDS] = { NULL };
      guint n_linked = length == BLOCK ? job->n_linked[i] : 0;

      next = i + MAX (n_linked, 1);
      for (guint arg = 0; arg < map->steps[i].n_args; arg++)
        args[arg] = values[map->steps[i].args[arg]];
      out = next == map->n_steps && gives_floats ? (float *) job->result->data + first
                                                 : blocks[map->n_operands + i];
      if (n_linked > 0)
        job->isa->apply_links (args[0], &job->links[i], n_linked, values, out);
      else
        job->isa->apply_step (&map->steps[i], args, length, out);
      values[map->n_operands + next - 1] = out;
    }
  if (!gives_floats)
    job->isa->narrow_to_bools (out, length, (guint8 *) job->result->data + first);
}

static void
map_range (gint64 task, gpointer data)
{
  const Job *job = data;
  const float *values[ANF_MAP_MOST_OPERANDS + ANF_MAP_MOST_STEPS] = { NULL };
  _Alignas(ANF_ALIGNMENT) float blocks[G_N_ELEMENTS (values)][BLOCK];
  gint64 end = MIN ((task + 1) * BLOCKS_PER_TASK * BLOCK, job->result->n_elements);

  for (gint64 first = task * BLOCKS_PER_TASK * BLOCK; first < end; first += BLOCK)
    map_block (job, first, MIN (BLOCK, end - first), values, blocks);
}

static gboolean
can_link (const AnfMapStep *step)
{
  return step->kind == ANF_STEP_ABS || step->kind == ANF_STEP_ADD || step->kind == ANF_STEP_DIV
         || step->kind == ANF_STEP_MUL || step->kind == ANF_STEP_NEG || step->kind == ANF_STEP_RELU
         || step->kind == ANF_STEP_SUB;
}

/* A step joins the one before if nothing else reads that one's result. */
static void
link_steps (Job *job)
{
  const AnfMap *map = job->map;
  guint n_reads[ANF_MAP_MOST_OPERANDS + ANF_MAP_MOST_STEPS] = { 0 };

  for (guint i = 0; i < map->n_steps; i++)
    for (guint arg = 0; arg < map->steps[i].n_args; arg++)
      n_reads[map->steps[i].args[arg]]++;
  for (guint i = 0, first = 0; i < map->n_steps; i++)
    {
      const AnfMapStep *step = &map->steps[i];
      guint before = map->n_operands + i - 1, last = step->args[step->n_args - 1];
      gboolean joins = i > 0 && job->n_linked[first] > 0 && can_link (step) && n_reads[before] == 1
                       && (step->args[0] == before || last == before);
      gboolean is_second = joins && step->args[0] != before;

      first = joins ? first : i;
      job->n_linked[i] = 0;
      job->n_linked[first] += can_link (step);
      job->links[i] =
          (AnfLink){ step->kind,
                     is_second && (step->kind == ANF_STEP_SUB || step->kind == ANF_STEP_DIV),
                     step->n_args == 1 ? 0
                     : is_second       ? step->args[0]
                                       : last };
    }
}

static void
list_streams (Job *job)
{
  job->n_streams = 0;
  for (guint i = 0; job->map->n_steps > 1 && i <= job->map->n_operands; i++)
    {
      const AnfTensor *tensor = i < job->map->n_operands ? job->readers[i].tensor : job->result;

      if (tensor->dtype == ANF_DTYPE_FLOAT32 && tensor->n_elements == job->result->n_elements)
        job->streams[job->n_streams++] = tensor->data;
    }
}

void
anf_cpu_map (const AnfIsa *isa, const AnfMap *map, const AnfTensor *const *operands,
             AnfTensor *result)
{
  Job job;

  job.isa = isa;
  job.map = map;
  job.result = result;
  for (guint i = 0; i < map->n_operands; i++)
    reader_init (&job.readers[i], operands[i], result);
  list_streams (&job);
  if (result->n_elements >= BLOCK)
    link_steps (&job);
  anf_parallel_for ((result->n_elements - 1) / (BLOCKS_PER_TASK * BLOCK) + 1, map_range, &job);
}

void
anf_activate (const AnfIsa *isa, const AnfEpilogue *epilogue, gint64 first_filter, gint64 n_filters,
              gint64 n_rows, gint64 row_stride, float *rows)
{
  const AnfMapStep *step = epilogue->activation;
  float repeated[G_N_ELEMENTS (epilogue->operands)][ANF_MOST_TILE_COLUMNS];
  const float *args[ANF_MAX_SCALAR_OPERANDS];

  for (guint i = 0; i + 1 < step->n_args; i++)
    {
      const AnfTensor *operand = epilogue->operands[i];

      for (gint64 filter = 0; filter < n_filters; filter++)
        repeated[i][filter] =
            ((const float *) operand->data)[operand->n_elements > 1 ? first_filter + filter : 0];
      args[i + 1] = repeated[i];
    }
  for (gint64 row = 0; row < n_rows; row++, rows += row_stride)
    {
      args[0] = rows;
      isa->apply_step (step, args, n_filters, rows);
    }
}
