/* Which layers the error comes from, and which to send back to float32. */
#pragma once

#include "program/quantize/trials.h"

typedef struct
{
  AnfNode *node; /* in a module that has been dispatched with the manual table */
  AnfNodeNoise noise;
} AnfLayer;

/* Those of @dispatched, which must outlive them, in its order and unmeasured. */
GArray *anf_layers_list (AnfModule *dispatched);

static inline AnfLayer *
anf_layer_at (const GArray *layers, guint i)
{
  return &g_array_index (layers, AnfLayer, i);
}

/* Measures the outputs with each layer alone on int8, and puts the noisiest first. */
gboolean anf_layers_rank (GArray *layers, const AnfTrials *trials, GError **error);

/* Measures each layer's value in the model that @table gives. */
gboolean anf_layers_measure_cumulative (GArray *layers, const AnfTrials *trials, GHashTable *table,
                                        GError **error);

/* search.c */

/* Adds rows to @table that send some of the ranked @layers to float32, until @noise, which is that
 * of the outputs and starts out measured, is under @most. None of them could then return to int8.
 * If @noise is left higher, all are on float32 but those that @table had on int8. The rows' reasons
 * begin with @cause. */
gboolean anf_layers_send_back (const GArray *layers, const AnfTrials *trials, double most,
                               const char *cause, GHashTable *table, AnfNoise *noise,
                               GError **error);
