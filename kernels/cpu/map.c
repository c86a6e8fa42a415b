#include "kernels/cpu/isa.h"

#include "core/pool.h"

/* The blocks that are in use stay in the L1 cache. */
#define BLOCK 256
#define BLOCKS_PER_TASK 64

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
read_block (const Reader *reader, gint64 first, gint64 length, float *block)
{
  const AnfTensor *tensor = reader->tensor;

  for (gint64 done = 0, run; done < length; done += run)
    {
      gint64 offset = locate (reader, first + done);

      run = MIN (length - done, reader->dims[0] - (first + done) % reader->dims[0]);
      if (reader->strides[0] == 0)
        {
          float value = (float) anf_tensor_get_real (tensor, offset);

          for (gint64 i = 0; i < run; i++)
            block[done + i] = value;
        }
      else if (tensor->dtype == ANF_DTYPE_BOOL)
        for (gint64 i = 0; i < run; i++)
          block[done + i] = ((const guint8 *) tensor->data)[offset + i] != 0;
      else if (run == length)
        return (const float *) tensor->data + offset;
      else
        memcpy (block + done, (const float *) tensor->data + offset, run * sizeof (float));
    }
  return block;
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
      values[i] = read_block (&job->readers[i], first, length, blocks[i]);
  for (guint i = 0; i < map->n_steps; i++)
    {
      const float *args[ANF_MAX_SCALAR_OPERANDS] = { NULL };

      for (guint arg = 0; arg < map->steps[i].n_args; arg++)
        args[arg] = values[map->steps[i].args[arg]];
      out = i + 1 == map->n_steps && gives_floats ? (float *) job->result->data + first
                                                  : blocks[map->n_operands + i];
      job->isa->apply_step (&map->steps[i], args, length, out);
      values[map->n_operands + i] = out;
    }
  for (gint64 i = 0; out != NULL && !gives_floats && i < length; i++)
    ((guint8 *) job->result->data)[first + i] = out[i] != 0;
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
  anf_parallel_for ((result->n_elements - 1) / (BLOCKS_PER_TASK * BLOCK) + 1, map_range, &job);
}
