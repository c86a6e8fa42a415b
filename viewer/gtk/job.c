#include "viewer/gtk/job.h"

typedef struct
{
  GCancellable **slot;
  const AnfJobKind *kind;
  gpointer owner;
  gpointer data;
} Job;

static void
run (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  const Job *job = data;

  if (!g_cancellable_is_cancelled (cancellable))
    job->kind->run (job->data, cancellable);
  g_task_return_boolean (task, TRUE);
}

static void
on_finished (GObject *source, GAsyncResult *result, gpointer data)
{
  g_autofree Job *job = data;

  if (g_task_propagate_boolean (G_TASK (result), NULL))
    {
      g_clear_object (job->slot);
      job->kind->finish (job->owner, job->data);
    }
  job->kind->free (job->data);
}

void
anf_job_start (GCancellable **slot, const AnfJobKind *kind, gpointer owner, gpointer data)
{
  Job *job = g_memdup2 (&(Job){ slot, kind, owner, data }, sizeof (Job));
  g_autoptr (GTask) task = NULL;

  anf_job_cancel (slot);
  *slot = g_cancellable_new ();
  task = g_task_new (NULL, *slot, on_finished, job);
  g_task_set_task_data (task, job, NULL);
  g_task_run_in_thread (task, run);
}

void
anf_job_cancel (GCancellable **slot)
{
  g_cancellable_cancel (*slot);
  g_clear_object (slot);
}
