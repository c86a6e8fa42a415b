/* Add and Mul of quantised tensors. They go through f32, a block at a time, as the reference does.
 */
#include "kernels/cpu/integer/isa.h"

#include "kernels/reference/walk.h"

#define BLOCK ANF_MAP_BLOCK
#define TASK_ELEMENTS ((gint64) 32 * BLOCK)

typedef struct
{
  const AnfIntegerIsa *isa;
  AnfMapStep step;
  AnfBytes operands[2];
  const AnfIntegerOutput *output;
  AnfTensor *result;

  /* In a run, each operand is dense or a single number. The walk goes from run to run. */
  AnfWalk walk;
  gint64 run_length;
  gboolean repeats[2];
} Combination;

static void
read_run (const Combination *job, guint i, gint64 run, gint64 within, gint64 length, float *values)
{
  const guint8 *from = (const guint8 *) job->operands[i].data + run;

  if (job->repeats[i])
    {
      job->isa->dequantize (from, 1, &job->operands[i].grid, values);
      job->isa->floats->fill (values[0], length, values);
    }
  else
    job->isa->dequantize (from + within, length, &job->operands[i].grid, values);
}

static void
combine_stretch (gint64 task, gpointer data)
{
  const Combination *job = data;
  gint64 first = task * TASK_ELEMENTS, end = MIN (first + TASK_ELEMENTS, job->result->n_elements);
  gint64 within = first % job->run_length;
  _Alignas(ANF_ALIGNMENT) float values[2][BLOCK];
  AnfWalk walk = job->walk;

  anf_walk_seek (&walk, first / job->run_length);
  for (; first < end; first += BLOCK)
    {
      gint64 length = MIN (end - first, BLOCK);

      for (gint64 done = 0, part; done < length; done += part)
        {
          part = MIN (length - done, job->run_length - within);
          for (guint i = 0; i < 2; i++)
            read_run (job, i, walk.offsets[i], within, part, values[i] + done);
          within += part;
          if (within == job->run_length)
            {
              within = 0;
              anf_walk_step (&walk);
            }
        }
      job->isa->floats->apply_step (&job->step, (const float *[]){ values[0], values[1] }, length,
                                    values[0]);
      anf_integer_deliver (job->isa, job->output, values[0], length, job->result->data, first);
    }
}

/* Takes those of the walk's last axes into the run that treat each operand alike. */
static void
find_run (Combination *job)
{
  AnfWalk *walk = &job->walk;

  for (job->run_length = 1; walk->rank > 0; job->run_length *= walk->dims[--walk->rank])
    {
      guint axis = walk->rank - 1;
      gboolean repeats[2] = { walk->strides[0][axis] == 0, walk->strides[1][axis] == 0 };

      if (job->run_length == 1)
        memcpy (job->repeats, repeats, sizeof repeats);
      else if (walk->dims[axis] > 1 && memcmp (job->repeats, repeats, sizeof repeats) != 0)
        return;
    }
}

void
anf_integer_combine (const AnfIntegerIsa *isa, AnfStepKind kind, const AnfTensor *a,
                     const AnfByteGrid *a_grid, const AnfTensor *b, const AnfByteGrid *b_grid,
                     const AnfIntegerOutput *output, AnfTensor *result)
{
  Combination job = {
    isa, { kind, .n_args = 2 }, { { a->data, *a_grid }, { b->data, *b_grid } }, output, result
  };

  anf_walk_init (&job.walk, result->rank, result->dims);
  anf_walk_broadcast (&job.walk, 0, a->rank, a->dims);
  anf_walk_broadcast (&job.walk, 1, b->rank, b->dims);
  find_run (&job);
  anf_share (result->n_elements, anf_count_parts (result->n_elements, TASK_ELEMENTS),
             combine_stretch, &job);
}
