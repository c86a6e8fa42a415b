/* Which values a gradient passes: those that vary with the parameters it is asked for, and are
 * useful to a result that has one. Flags are arrays with an element for each tensor. */
#pragma once

#include "ir/op.h"

typedef enum
{
  ANF_VARIED, /* spreads from arguments to results */
  ANF_USEFUL, /* and this the other way */
} AnfSpread;

/* Remembers what it has found of each graph, which must not change meanwhile. */
typedef GHashTable AnfActivity;
AnfActivity *anf_activity_new (void);

/* Marks the values of @graph, from @flags on its parameters or on its results. */
GHashTable *anf_activity_mark (AnfActivity *activity, AnfSpread spread, const AnfGraph *graph,
                               const gboolean *flags);
gboolean *anf_marks_of (GHashTable *marks, const AnfNode *node);

/* Takes @flags across a call, a branch or a loop: from what it passes to its results, or back. For
 * a loop, they gain the states that are reached on any trip. */
gboolean *anf_activity_cross (AnfActivity *activity, AnfSpread spread, const AnfNode *node,
                              gboolean *flags);

/* The marks of what @node passes to its graphs. */
gboolean *anf_marks_of_passed (GHashTable *marks, const AnfNode *node);
