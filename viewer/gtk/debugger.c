#include "viewer/gtk/debugger.h"

#include "viewer/gtk/job.h"

typedef struct
{
  AnfDump *dump;
  const AnfSnapshot *snapshot;
  AnfRunOptions options;
  AnfOutcome *outcome;

  GMutex lock; /* of the rest */
  AnfErrandProgress progress;
} Work;

struct _AnfDebugger
{
  GObject parent;
  AnfDump *dump;
  AnfEvidence *evidence;
  GCancellable *job;
  Work *work; /* of that job, which owns it */
};

G_DEFINE_FINAL_TYPE (AnfDebugger, anf_debugger, G_TYPE_OBJECT)

static guint changed_signal, finished_signal, outdated_signal;

AnfEvidence *
anf_debugger_get_evidence (AnfDebugger *self)
{
  return self->evidence;
}

const AnfOutcome *
anf_debugger_get_verdict (AnfDebugger *self)
{
  return self->evidence != NULL ? self->evidence->verdict : NULL;
}

gboolean
anf_debugger_get_progress (AnfDebugger *self, AnfErrandProgress *progress)
{
  if (self->job != NULL && progress != NULL)
    {
      g_mutex_lock (&self->work->lock);
      *progress = self->work->progress;
      g_mutex_unlock (&self->work->lock);
    }
  return self->job != NULL;
}

/* Takes @evidence. */
static void
replace_evidence (AnfDebugger *self, AnfEvidence *evidence)
{
  g_autoptr (AnfEvidence) old = self->evidence;

  self->evidence = evidence;
  g_signal_emit (self, changed_signal, 0);
}

static void
note_progress (const AnfSnapshot *snapshot, guint n_done, guint n_all, gpointer data)
{
  Work *work = data;

  g_mutex_lock (&work->lock);
  work->progress = (AnfErrandProgress){ work->progress.errand, snapshot, n_done, n_all };
  g_mutex_unlock (&work->lock);
}

static void
run (gpointer data, GCancellable *cancellable)
{
  Work *work = data;

  work->options.cancellable = cancellable;
  work->options.progress = note_progress;
  work->options.progress_data = work;
  work->outcome =
      anf_outcome_new (work->progress.errand, work->dump, work->snapshot, &work->options);
}

/* What was read while the files were being written again may be a mixture, and so a false alarm. */
static void
finish (gpointer owner, gpointer data)
{
  AnfDebugger *self = owner;
  AnfOutcome *outcome = ((Work *) data)->outcome;
  gboolean holds = anf_outcome_holds_for (outcome, self->dump);

  replace_evidence (self, holds ? anf_evidence_add (self->evidence, outcome)
                                : anf_evidence_ref (self->evidence));
  if (holds)
    g_signal_emit (self, finished_signal, 0, outcome);
  else
    g_signal_emit (self, outdated_signal, 0);
}

static void
work_free (gpointer data)
{
  Work *work = data;

  g_clear_pointer (&work->outcome, anf_outcome_unref);
  anf_dump_unref (work->dump);
  g_mutex_clear (&work->lock);
  g_free (work);
}

void
anf_debugger_start (AnfDebugger *self, AnfErrand errand, const AnfSnapshot *snapshot,
                    const AnfRunOptions *options)
{
  static const AnfJobKind kind = { run, finish, work_free };

  self->work = g_new (Work, 1);
  *self->work = (Work){ anf_dump_ref (self->dump), snapshot, *options,
                        .progress = { errand, errand == ANF_ERRAND_RUN ? snapshot : NULL } };
  g_mutex_init (&self->work->lock);
  anf_job_start (&self->job, &kind, self, self->work);
  g_signal_emit (self, changed_signal, 0);
}

void
anf_debugger_cancel (AnfDebugger *self)
{
  anf_job_cancel (&self->job);
  g_signal_emit (self, changed_signal, 0);
}

void
anf_debugger_set_dump (AnfDebugger *self, AnfDump *dump)
{
  gboolean had_verdict = anf_debugger_get_verdict (self) != NULL;

  g_clear_pointer (&self->dump, anf_dump_unref);
  if (dump != NULL)
    self->dump = anf_dump_ref (dump);
  else
    anf_job_cancel (&self->job);
  replace_evidence (self, dump != NULL ? anf_evidence_sift (self->evidence, dump) : NULL);
  if (dump != NULL && had_verdict && anf_debugger_get_verdict (self) == NULL)
    g_signal_emit (self, outdated_signal, 0);
}

static void
anf_debugger_dispose (GObject *object)
{
  AnfDebugger *self = ANF_DEBUGGER (object);

  anf_job_cancel (&self->job);
  g_clear_pointer (&self->evidence, anf_evidence_unref);
  g_clear_pointer (&self->dump, anf_dump_unref);
  G_OBJECT_CLASS (anf_debugger_parent_class)->dispose (object);
}

static void
anf_debugger_class_init (AnfDebuggerClass *class)
{
  G_OBJECT_CLASS (class)->dispose = anf_debugger_dispose;
  changed_signal = g_signal_new ("changed", ANF_TYPE_DEBUGGER, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                 NULL, G_TYPE_NONE, 0);
  finished_signal = g_signal_new ("finished", ANF_TYPE_DEBUGGER, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                  NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
  outdated_signal = g_signal_new ("outdated", ANF_TYPE_DEBUGGER, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                  NULL, G_TYPE_NONE, 0);
}

static void
anf_debugger_init (AnfDebugger *self)
{
}
