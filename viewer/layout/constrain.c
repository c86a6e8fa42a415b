/* Makes the order of a rank respect pins and clusters. */
#include "viewer/layout/orderer.h"

/* Which members decide where their cluster goes. */
enum
{
  AUTHORITY_WALL = 1,
  AUTHORITY_MEMBER,
  AUTHORITY_PINNED_WALL,
  AUTHORITY_PINNED_MEMBER,
  AUTHORITY_PINNED_BOX,
};

/* The pinned vertices trade places among themselves. */
static void
restore_pins (AnfOrderer *orderer, guint rank)
{
  AnfLayers *layers = orderer->layers;
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  guint length = anf_buckets_size (&layers->ranks, rank), n_pinned = 0;
  AnfKeyed *pinned = orderer->lists[0];

  for (guint i = 0; i < length; i++)
    if (layers->is_pinned[row[i]])
      pinned[n_pinned++] = (AnfKeyed){ layers->hints[row[i]], 0, row[i] };
  anf_sort_keyed (pinned, n_pinned);
  for (guint i = 0; i < length; i++)
    if (layers->is_pinned[row[i]])
      anf_layers_put (layers, rank, i, pinned++->item);
}

static guint
authority_of (const AnfLayers *layers, guint vertex)
{
  gboolean is_pinned = anf_layers_is_pinned (layers, vertex);

  if (anf_layers_is_wall (layers, vertex))
    return is_pinned ? AUTHORITY_PINNED_WALL : AUTHORITY_WALL;
  if (!is_pinned)
    return AUTHORITY_MEMBER;
  return layers->vertices[vertex].kind == ANF_VERTEX_BOX ? AUTHORITY_PINNED_BOX
                                                         : AUTHORITY_PINNED_MEMBER;
}

static void
join_group (AnfOrderer *orderer, guint cluster, AnfGroup part)
{
  AnfGroup *group = cluster != ANF_NO_CLUSTER ? &orderer->groups[cluster] : NULL;

  if (group == NULL || part.authority < group->authority)
    return;
  if (part.authority > group->authority)
    *group = (AnfGroup){ .authority = part.authority };
  group->sum += part.sum;
  group->count += part.count;
}

/* Fills the first list with the rank's vertices, keyed by the cluster around them and then by where
 * they belong. A left wall stands for its whole cluster. Returns the list's length. */
static guint
list_members (AnfOrderer *orderer, guint rank)
{
  const AnfLayers *layers = orderer->layers;
  AnfKeyed *members = orderer->lists[0], *clusters = orderer->lists[1];
  guint n_members = 0, n_clusters = 0;

  anf_buckets_foreach (&layers->ranks, rank, vertex)
    {
      guint cluster = layers->vertices[*vertex].cluster, position = layers->positions[*vertex];

      join_group (orderer, cluster, (AnfGroup){ position, 1, authority_of (layers, *vertex) });
      if (layers->vertices[*vertex].kind == ANF_VERTEX_LEFT_WALL)
        clusters[n_clusters++] = (AnfKeyed){ cluster, 0, *vertex };
      else if (!anf_layers_is_wall (layers, *vertex))
        members[n_members++] = (AnfKeyed){ cluster, position, *vertex };
    }
  anf_sort_keyed (clusters, n_clusters);
  while (n_clusters-- > 0)
    {
      guint cluster = clusters[n_clusters].key, parent = layers->spans[cluster].parent;
      AnfGroup *group = &orderer->groups[cluster];

      members[n_members++] =
          (AnfKeyed){ parent, group->sum / group->count, clusters[n_clusters].item };
      join_group (orderer, parent, *group);
      *group = (AnfGroup){ .next = ANF_NONE };
    }
  anf_sort_keyed (members, n_members);
  return n_members;
}

/* The same left wall in @rank, or ANF_NONE. */
static guint
continuation (const AnfLayers *layers, guint vertex, guint rank)
{
  const AnfSpan *span;

  if (!anf_layers_is_wall (layers, vertex))
    return ANF_NONE;
  span = &layers->spans[layers->vertices[vertex].cluster];
  return anf_span_covers (span, rank) ? anf_span_left_wall (span, rank) : ANF_NONE;
}

/* Sibling clusters that are also in @other_rank trade places to match it. */
static void
match_clusters (AnfOrderer *orderer, guint n_members, guint other_rank)
{
  const AnfLayers *layers = orderer->layers;
  AnfKeyed *members = orderer->lists[0], *shared = orderer->lists[1];
  guint n_shared = 0;

  for (guint i = 0; i < n_members; i++)
    {
      guint other = continuation (layers, members[i].item, other_rank);

      if (other != ANF_NONE)
        shared[n_shared++] =
            (AnfKeyed){ members[i].key, layers->positions[other], members[i].item };
    }
  anf_sort_keyed (shared, n_shared);
  for (guint i = 0; i < n_members; i++)
    if (continuation (layers, members[i].item, other_rank) != ANF_NONE)
      members[i].item = shared++->item;
}

/* Writes the rank out by walking the tree of clusters. */
static void
put_members (AnfOrderer *orderer, guint rank, guint n_members)
{
  AnfLayers *layers = orderer->layers;
  const AnfKeyed *members = orderer->lists[0];
  guint open = ANF_NO_CLUSTER, next_outside = 0;

  for (guint i = n_members; i-- > 0;)
    *(members[i].key == ANF_NO_CLUSTER ? &next_outside
                                       : &orderer->groups[(guint) members[i].key].next) = i;
  for (guint position = 0; position < anf_buckets_size (&layers->ranks, rank); position++)
    {
      guint *next = open == ANF_NO_CLUSTER ? &next_outside : &orderer->groups[open].next, vertex;

      if (*next < n_members && members[*next].key == open)
        {
          vertex = members[(*next)++].item;
          open = layers->vertices[vertex].cluster;
        }
      else
        {
          vertex = anf_span_left_wall (&layers->spans[open], rank) + 1;
          open = layers->spans[open].parent;
        }
      anf_layers_put (layers, rank, position, vertex);
    }
}

void
anf_orderer_constrain (AnfOrderer *orderer, guint rank, AnfSide side)
{
  guint n_members;

  if (orderer->layers->is_pinned != NULL)
    restore_pins (orderer, rank);
  if (orderer->layers->spans == NULL)
    return;
  n_members = list_members (orderer, rank);
  match_clusters (orderer, n_members, side == ANF_ABOVE ? rank - 1 : rank + 1);
  put_members (orderer, rank, n_members);
}
