#include "viewer/gtk/stage.h"

#include "debug/diff.h"
#include "dump/reader.h"

struct _AnfStage
{
  GObject parent;
  AnfDump *dump;
  const AnfSnapshot *snapshot;
  AnfTally tally;
};

G_DEFINE_FINAL_TYPE (AnfStage, anf_stage, G_TYPE_OBJECT)

static guint counted_signal;

static AnfTally
count (const AnfSnapshot *snapshot)
{
  g_autoptr (AnfDiff) diff = snapshot->previous != NULL
                                 ? anf_diff_read (snapshot->previous->path, snapshot->path, NULL)
                                 : NULL;
  g_autoptr (AnfModule) module =
      diff != NULL ? anf_module_ref (diff->after) : anf_module_read (snapshot->path, NULL);

  if (module == NULL)
    return (AnfTally){ ANF_TALLY_UNREADABLE };
  if (module->failure != NULL || diff == NULL)
    return (AnfTally){ module->failure != NULL ? ANF_TALLY_FAILED : ANF_TALLY_SIZE,
                       anf_module_count_cnodes (module) };
  return (AnfTally){ anf_diff_is_empty (diff) ? ANF_TALLY_UNCHANGED : ANF_TALLY_CHANGED,
                     anf_module_count_cnodes (module), diff->added->len, diff->removed->len,
                     diff->changed->len };
}

static void
count_in_thread (GTask *task, gpointer self, gpointer data, GCancellable *cancellable)
{
  AnfTally tally = count (ANF_STAGE (self)->snapshot);

  g_task_return_pointer (task, g_memdup2 (&tally, sizeof tally), g_free);
}

void
anf_stage_count_async (AnfStage *self, GCancellable *cancellable, GAsyncReadyCallback callback,
                       gpointer data)
{
  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, data);

  g_task_set_priority (task, G_PRIORITY_LOW);
  g_task_run_in_thread (task, count_in_thread);
}

gboolean
anf_stage_count_finish (AnfStage *self, GAsyncResult *result)
{
  g_autofree AnfTally *tally = g_task_propagate_pointer (G_TASK (result), NULL);

  if (tally == NULL)
    return FALSE;
  self->tally = *tally;
  g_signal_emit (self, counted_signal, 0);
  return TRUE;
}

const AnfSnapshot *
anf_stage_get_snapshot (AnfStage *self)
{
  return self->snapshot;
}

const AnfTally *
anf_stage_get_tally (AnfStage *self)
{
  return &self->tally;
}

AnfStage *
anf_stage_new (AnfDump *dump, guint row)
{
  AnfStage *self = g_object_new (ANF_TYPE_STAGE, NULL);

  self->dump = anf_dump_ref (dump);
  self->snapshot = anf_dump_snapshot (dump, row);
  return self;
}

static void
anf_stage_finalize (GObject *object)
{
  anf_dump_unref (ANF_STAGE (object)->dump);
  G_OBJECT_CLASS (anf_stage_parent_class)->finalize (object);
}

static void
anf_stage_class_init (AnfStageClass *class)
{
  G_OBJECT_CLASS (class)->finalize = anf_stage_finalize;
  counted_signal = g_signal_new ("counted", ANF_TYPE_STAGE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                 G_TYPE_NONE, 0);
}

static void
anf_stage_init (AnfStage *self)
{
}
