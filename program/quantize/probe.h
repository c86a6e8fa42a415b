/* A run of a module op by op, on the tuned kernels, to see inside it. */
#pragma once

#include "program/quantize/batch.h"

typedef struct
{
  double flops;
  gint64 n_products;   /* that ran: convolutions, matrix products and the like */
  gint64 result_bytes; /* of the outputs */
} AnfWork;

gboolean anf_probe_work (const AnfModule *module, const AnfBatch *batch, AnfWork *work,
                         GError **error);

/* The last value of each of @nodes, or NULL for one that is NULL or does not run. */
GPtrArray *anf_probe_values (const AnfModule *module, const AnfBatch *batch, const GPtrArray *nodes,
                             GError **error);
