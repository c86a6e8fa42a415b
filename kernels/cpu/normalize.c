#include "kernels/cpu/isa.h"

#define ELEMENTS_PER_TASK 4096

typedef struct
{
  const AnfIsa *isa;
  const AnfMatrix *x;
  const AnfNorm *norm;
  float *result;
  gint64 task_rows;
} Job;

static void
normalize_part (gint64 task, gpointer data)
{
  const Job *job = data;
  AnfMatrix part = anf_matrix_rows (job->x, task * job->task_rows, job->task_rows);

  job->isa->normalize_rows (&part, job->norm, job->result + (part.data - job->x->data));
}

void
anf_cpu_normalize (const AnfIsa *isa, const AnfMatrix *x, const AnfNorm *norm, float *result)
{
  Job job = { isa, x, norm, result, anf_count_parts (ELEMENTS_PER_TASK, x->columns) };

  /* It reads each element three times. */
  anf_share (3 * x->rows * x->columns, anf_count_parts (x->rows, job.task_rows), normalize_part,
             &job);
}
