/* The samples that the analysis runs on: a bounded number, drawn evenly from all that stream by,
 * and the same ones each time. */
#pragma once

#include "program/quantize/batch.h"

typedef struct _AnfReservoir AnfReservoir;

/* With a @capacity of 0, that follows from the work of @module on @first, which is not added. */
AnfReservoir *anf_reservoir_new (guint capacity, const AnfModule *module, const AnfBatch *first,
                                 GError **error);
void anf_reservoir_free (AnfReservoir *reservoir);

gboolean anf_reservoir_add (AnfReservoir *reservoir, const AnfBatch *batch, GError **error);

/* What it holds, as batches. */
GPtrArray *anf_reservoir_join (const AnfReservoir *reservoir, const AnfGraph *entry,
                               GError **error);
