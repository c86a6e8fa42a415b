/* The pipeline, in the parts between which quantisation stops to measure. */
#pragma once

#include "passes/pipeline.h"

typedef enum
{
  ANF_STAGES_INFER,    /* up to `infer` */
  ANF_STAGES_OPTIMIZE, /* from there until `dispatch` */
  ANF_STAGES_DISPATCH,
  ANF_STAGES_QUANTIZE, /* from there up to `quantize` */
  ANF_STAGES_LOWER,    /* the rest */
} AnfStages;

gboolean anf_stages_run (const AnfPipeline *pipeline, AnfStages stages,
                         const AnfCompilation *compilation, GError **error);
