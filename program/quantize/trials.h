/* Copies of a module that are quantised with one table or another, and measured against it. They go
 * through the same passes as the result, and run as a saved model does. None is dumped. */
#pragma once

#include "passes/pipeline.h"
#include "passes/quantize/request.h"
#include "program/quantize/batch.h"

typedef struct
{
  const AnfPipeline *pipeline;
  AnfModule *module; /* as the passes before `dispatch` left it */
  const AnfQuantRequest *request;

  /* Set by anf_trials_begin(). */
  GPtrArray *batches;
  AnfProgram *float_program;
  GPtrArray *expected; /* its outputs for each batch */
} AnfTrials;

/* Takes @batches. Without this, nothing can be run. */
gboolean anf_trials_begin (AnfTrials *trials, GPtrArray *batches, GError **error);
void anf_trials_clear (AnfTrials *trials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfTrials, anf_trials_clear)

/* A copy after `dispatch`, or after `quantize`. @table takes the place of the request's. */
AnfModule *anf_trials_dispatch (const AnfTrials *trials, GHashTable *table, GError **error);
AnfModule *anf_trials_quantize (const AnfTrials *trials, GHashTable *table, GError **error);

/* The noise in the outputs. */
gboolean anf_trials_measure (const AnfTrials *trials, GHashTable *table, AnfNoise *noise,
                             GError **error);

/* Medians of interleaved runs on one batch. */
typedef struct
{
  double float32, before, after;
  gint64 batch_size;
  guint n_rounds, n_threads;
} AnfTimes;

gboolean anf_trials_time (const AnfTrials *trials, GHashTable *before, GHashTable *after,
                          AnfTimes *times, GError **error);
