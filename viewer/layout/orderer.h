/* What the files that order the ranks share. */
#pragma once

#include "viewer/layout/layers.h"

/* A crossing costs this times the weights of its two links. Where ports can trade places instead,
 * it costs just the weights. */
#define ANF_CROSSING_COST (1 << 22)
#define ANF_EDGE_WEIGHT 4
#define ANF_FULL_CROSSING (ANF_CROSSING_COST * ANF_EDGE_WEIGHT * ANF_EDGE_WEIGHT)

/* A segment, seen from one end. A slot numbers the different ports on one side of a vertex. */
typedef struct
{
  guint far;
  guint far_slot;
  guint near_slot;
  guint weight;
} AnfOrderLink;

/* Where a cluster belongs in the rank at hand: the mean position of its most telling members. */
typedef struct
{
  double sum;
  guint count;
  guint authority; /* of those members */
  guint next;      /* its next member to put back */
} AnfGroup;

typedef struct
{
  AnfLayers *layers;
  AnfOrderLink *links[2]; /* parallel to layers->touching, which is sorted by near slot */
  int port_costs[2];      /* of a crossing between links to one vertex, by the side that it is on */
  guint reach;            /* how far a vertex is sifted */
  gint64 work_left;       /* in pairs of links compared */
  AnfGroup *groups;       /* by cluster */

  /* Scratch for one rank. */
  AnfKeyed *lists[2];
  guint *first_slots;
  guint64 *tree;
} AnfOrderer;

void anf_orderer_init (AnfOrderer *orderer, AnfLayers *layers);
void anf_orderer_clear (AnfOrderer *orderer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfOrderer, anf_orderer_clear)

#define anf_orderer_foreach_link(orderer, vertex, side, link)                                      \
  for (const AnfOrderLink *(                                                                       \
           link) = (orderer)->links[side] + (orderer)->layers->touching[side].starts[vertex],      \
         *link##_end = (link) + anf_layers_degree ((orderer)->layers, vertex, side);               \
       (link) < link##_end; (link)++)

/* The cost of the crossings between @rank and the next. */
guint64 anf_orderer_count (AnfOrderer *orderer, guint rank);

/* Moves each vertex of @rank to its cheapest place nearby that pins and clusters allow. If
 * @wanders, it also makes moves that gain nothing, to get off a plateau. */
void anf_orderer_sift (AnfOrderer *orderer, guint rank, gboolean wanders);

/* Moves each unbranched run of vertices, as a whole, to its cheapest way. */
void anf_orderer_reroute (AnfOrderer *orderer);

/* Changes a freely sorted rank as little as it takes to have its pinned vertices in order, each
 * cluster between its walls, and the clusters in the order that they have in the rank on @side. */
void anf_orderer_constrain (AnfOrderer *orderer, guint rank, AnfSide side);

static inline int
anf_sign_of_difference (guint a, guint b)
{
  return (a > b) - (a < b);
}

/* What is saved on one side by having @right on the left of @left. */
static inline gint64
anf_orderer_gain_of_swap (AnfOrderer *orderer, guint left, guint right, AnfSide side)
{
  const guint *positions = orderer->layers->positions;
  int port_cost = orderer->port_costs[side];
  gint64 gain = 0;

  orderer->work_left -= 1
                        + (gint64) anf_layers_degree (orderer->layers, left, side)
                              * anf_layers_degree (orderer->layers, right, side);

  anf_orderer_foreach_link (orderer, left, side, a)
    anf_orderer_foreach_link (orderer, right, side, b)
      gain +=
          (int) (a->weight * b->weight)
          * (a->far != b->far
                 ? ANF_CROSSING_COST * anf_sign_of_difference (positions[a->far], positions[b->far])
                 : port_cost * anf_sign_of_difference (a->far_slot, b->far_slot));
  return gain;
}
