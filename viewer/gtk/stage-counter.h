/* Works out the tallies of a dump's stages on another thread, a few at a time. */
#pragma once

#include "viewer/gtk/stage.h"

typedef struct _AnfStageCounter AnfStageCounter;

/* Called before each round. Returns the row to go on from, which is where the user looks. */
typedef guint (*AnfStageCounterFunc) (gpointer data);

/* @stages has an AnfStage for each row of @dump. Freeing the counter stops it. */
AnfStageCounter *anf_stage_counter_new (AnfDump *dump, GPtrArray *stages, AnfStageCounterFunc pause,
                                        gpointer data);
void anf_stage_counter_free (AnfStageCounter *counter);
