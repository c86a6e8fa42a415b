#include "viewer/gtk/stage.h"

G_DEFINE_FINAL_TYPE (AnfStage, anf_stage, G_TYPE_OBJECT)

static guint changed_signal;

void
anf_stage_emit_changed (AnfStage *self)
{
  g_signal_emit (self, changed_signal, 0);
}

static void
anf_stage_class_init (AnfStageClass *class)
{
  changed_signal = g_signal_new ("changed", ANF_TYPE_STAGE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                 G_TYPE_NONE, 0);
}

static void
anf_stage_init (AnfStage *self)
{
}
