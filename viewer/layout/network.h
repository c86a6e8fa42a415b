/* Nodes on a line, joined by arcs that each want their head some way past their tail. Both the
 * ranks and the x coordinates are the cheapest positions in such a network. */
#pragma once

#include "viewer/layout/buckets.h"

#include <gio/gio.h>
#include <math.h>

typedef enum
{
  ANF_TAIL,
  ANF_HEAD,
} AnfEnd;

/* The numbers are multiples of 1/64, so that sums of them are exact. */
typedef struct
{
  guint ends[2]; /* by AnfEnd */
  double length;
  float pull; /* the cost of each unit that it is longer */
  float push; /* and shorter: INFINITY makes the length a minimum */
} AnfArc;

typedef struct
{
  guint n_nodes;
  guint n_arcs;
  AnfArc *arcs;
  AnfBuckets at[2]; /* the arcs whose tail, or head, is at each node */
} AnfNetwork;

void anf_network_init (AnfNetwork *network, guint n_nodes, gsize most_arcs);
void anf_network_clear (AnfNetwork *network);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfNetwork, anf_network_clear)

static inline double
anf_network_round (double number)
{
  double scaled = number * 64, whole = (gint64) scaled;

  return (whole + (whole < scaled)) / 64;
}

static inline void
anf_network_add (AnfNetwork *network, guint tail, guint head, double length, double pull,
                 gboolean is_minimum)
{
  pull = anf_network_round (pull);
  network->arcs[network->n_arcs++] =
      (AnfArc){ { tail, head }, anf_network_round (length), pull, is_minimum ? INFINITY : pull };
}

/* Call it after changing the arcs, and before the functions below. */
void anf_network_index (AnfNetwork *network);

/* The nodes in an order that all arcs follow, but for some that close cycles. */
guint *anf_network_sort (const AnfNetwork *network);

/* For each node, a node that stands for all those it shares a cycle with or, unless @is_directed,
 * is connected to. */
guint *anf_network_find_components (const AnfNetwork *network, gboolean is_directed);

/* Lowers the cost of @positions, which must respect every minimum. Returns whether it reached the
 * least cost, as it does with up to a few thousand nodes. Its work is at most linear. */
gboolean anf_network_relax (const AnfNetwork *network, double *positions,
                            GCancellable *cancellable);
