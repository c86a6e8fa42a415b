/* Cutting some nodes out of a graph, as a module of their own. What they read of the rest becomes
 * its inputs, with the values that a run recorded. Ids stay. */
#pragma once

#include "debug/run/record.h"

typedef struct
{
  const AnfGraph *graph;
  GHashTable *kept; /* CNodes of it, but not its Return */

  /* What is returned. If NULL, each kept value that the rest of the graph reads. */
  GPtrArray *outputs;

  /* Nodes of @record's module, which become the inputs. If NULL, those that the kept nodes read. */
  GPtrArray *inputs;

  /* If @graph is of another module, this gives the input that stands for each value that is read.
   */
  GHashTable *stand_ins;

  const AnfRecord *record;
  guint run; /* which of an input's values */
} AnfCut;

/* The CNodes and parameters that @cut reads, or returns, without keeping them. */
GPtrArray *anf_cut_list_inputs (const AnfCut *cut);

/* NULL if a value is not recorded, or if a tuple would have to be an input. */
AnfModule *anf_cut_make (const AnfCut *cut);

/* Drops the graphs and the lineage that only nodes which are gone needed. */
void anf_cut_tidy (AnfModule *module);
