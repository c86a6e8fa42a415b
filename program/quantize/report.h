/* What quantisation decided and measured, for people and as JSON. */
#pragma once

#include "program/quantize/analysis.h"

typedef struct
{
  AnfQuantRequest request; /* without its statistics and tables */
  gint64 n_samples;
  gint64 n_analysed; /* 0 if the analysis was skipped */

  AnfModule *dispatched; /* with the result's platforms and reasons */
  GArray *layers;        /* of AnfLayer, ranked if they were measured; some may be sent back */
  AnfModule *owner;      /* of their nodes */
  AnfNoise output;

  /* For a limit on the output error. */
  double max_error; /* or NaN */
  AnfNoise first_output;
  AnfTimes times;
  char *shortfall; /* why it can't be met, or NULL. All else is then as before the search. */
} AnfQuantReport;

void anf_quant_report_free (AnfQuantReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfQuantReport, anf_quant_report_free)

/* Safe for a terminal, and without a last newline. */
char *anf_quant_report_tabulate (const AnfQuantReport *report);
char *anf_quant_report_to_json (const AnfQuantReport *report);

/* For those two. */

/* The CNodes that have a platform, and in @by_id the same by their ids. */
GPtrArray *anf_quant_report_list_nodes (const AnfQuantReport *report, GHashTable **by_id);
gboolean anf_quant_report_is_simulated (const AnfQuantReport *report);

/* "net.py:12", or NULL. */
char *anf_quant_report_locate (const AnfNode *node);
