/* From a float model and samples of its inputs to a quantised model and a report: what `anfora
 * quantize` and `af.quantize` both do. It is one compilation, which SAVE_GRAPHS dumps. */
#pragma once

#include "program/quantize/options.h"
#include "program/quantize/report.h"

typedef struct _AnfQuantizer AnfQuantizer;

/* It changes @module, whose constants have been loaded. @options are copied. */
AnfQuantizer *anf_quantizer_new (AnfModule *module, const AnfQuantizeOptions *options,
                                 GError **error);
void anf_quantizer_free (AnfQuantizer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfQuantizer, anf_quantizer_free)

/* For the names and types of its parameters. */
const AnfGraph *anf_quantizer_get_entry (const AnfQuantizer *self);

/* Calibrates on some more @data, on the CPU, as batch.h describes it. It keeps none of that memory.
 * @total counts all the samples that will come, or is 0. After an error, or once it has finished,
 * the quantizer can only be freed. */
gboolean anf_quantizer_feed (AnfQuantizer *self, const GPtrArray *data, gint64 total,
                             GError **error);

/* The same for all of some .npy files. @specs are "NAME=FILE", or for a single input "FILE". */
gboolean anf_quantizer_feed_files (AnfQuantizer *self, const char *const *specs, GError **error);

/* Sets @quantized to a module that can be saved or run, unless the report has a shortfall. */
AnfQuantReport *anf_quantizer_finish (AnfQuantizer *self, AnfModule **quantized, GError **error);
