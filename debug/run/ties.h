/* Telling a tie from a fault, in a node that rounds to a grid. A value that lies half way between
 * two steps may go to either, if the arithmetic before it is done in another order. */
#pragma once

#include "debug/run/record.h"

typedef struct
{
  gint64 n_elements;
  guint n_runs;         /* of nodes, in which they lie */
  const AnfNode *first; /* of those nodes, or NULL */
} AnfTies;

/* Whether each element in which @other differs from @result, which the reference gives for @node on
 * @args, is what it gives with one of the scales a shade larger or smaller. If so, they are counted
 * in @ties. */
gboolean anf_ties_explain (AnfTies *ties, const AnfNode *node, GPtrArray *args,
                           const AnfTensor *result, const AnfTensor *other, double tolerance);

/* For a note, once some are counted. */
char *anf_ties_describe (const AnfTies *ties);
