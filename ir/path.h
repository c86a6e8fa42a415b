/* Path queries: from a start, through any number of relays, to the first end. A path has two nodes
 * or more, and stays in one graph. A chain of diamonds has too many paths to list, so the answer is
 * a shortest one for each start, and the set of nodes on any. It takes linear time. */
#pragma once

#include "ir/pattern.h"

typedef struct
{
  const AnfPattern *start;
  const AnfPattern *relay; /* NULL for any node */
  const AnfPattern *end;
  gboolean goes_up; /* to arguments, instead of down to readers */
} AnfPathQuery;

typedef struct
{
  AnfNode *next; /* on a shortest path from here to an end, or NULL if there is none */
  AnfNode *end;
  guint n_edges;
  gboolean is_end;
  gboolean is_relay;
  gboolean is_covered;
} AnfPathStep;

typedef struct
{
  /* Both in the order of the text. */
  GPtrArray *starts;  /* those that have a path */
  GPtrArray *covered; /* the nodes of all paths */
  AnfPathStep *steps; /* by node index */
} AnfPaths;

/* Fails if a pattern gives up. */
AnfPaths *anf_paths_find (const AnfModule *module, const AnfPathQuery *query, GError **error);

typedef enum
{
  ANF_PATH_START = 1 << 0,
  ANF_PATH_RELAY = 1 << 1,
  ANF_PATH_END = 1 << 2,
} AnfPathParts;

/* The same for a query that patterns can't state: @classify gives the parts that a node may play.
 */
typedef AnfPathParts AnfPathClassifier (const AnfNode *node, gconstpointer data);
AnfPaths *anf_paths_find_by (const AnfModule *module, AnfPathClassifier *classify,
                             gconstpointer data, gboolean goes_up);

void anf_paths_free (AnfPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfPaths, anf_paths_free)
