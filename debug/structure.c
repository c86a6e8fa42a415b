/* Matching without lineage. The surest evidence is used first: equal computations, then names that
 * stand once on each side, then being a neighbour of a pair. */
#include "debug/matching.h"

#include "ir/op.h"

/* Keeps matching linear where one value has very many readers. */
#define MOST_READERS_TRIED 32

typedef struct
{
  AnfMatching *matching;
  guint64 *cones[2]; /* by node: a hash of it and of all that it depends on */
} Matcher;

/* Nodes with equal keys are proposed for each other. 0 proposes nothing. */
typedef guint64 (*KeyFunc) (const Matcher *matcher, guint side, const AnfNode *node);

/* Whether two free CNodes, which are the same input of a pair, should be paired too. */
typedef gboolean (*Resemblance) (const Matcher *matcher, const AnfNode *before,
                                 const AnfNode *after);

static guint64
mix (guint64 hash, guint64 value)
{
  hash = (hash ^ value) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  return (hash ^ hash >> 29) + 1;
}

static guint64
hash_op (const AnfNode *node)
{
  return mix (node->n_inputs,
              anf_node_op (node) != NULL ? g_str_hash (anf_node_op (node)->name) : 0);
}

static void
hash_cones (Matcher *matcher, guint side, const AnfModule *module)
{
  guint64 *cones = matcher->cones[side] = g_new0 (guint64, module->n_indexes);

  for (guint g = 0; g < module->graphs->len; g++)
    {
      const AnfGraph *graph = anf_module_graph (module, g);

      for (guint i = 0; i < graph->parameters->len; i++)
        cones[anf_graph_parameter (graph, i)->index] = mix (ANF_NODE_PARAMETER, i);
      anf_graph_foreach_node (graph, node)
        {
          guint64 hash = mix (mix (hash_op (node), anf_attrs_hash (node->attrs)),
                              anf_matching_of (matcher->matching, node)->content);

          for (guint i = 1; i < node->n_inputs; i++)
            hash = mix (hash, cones[anf_node_input (node, i)->index]);
          cones[node->index] = hash;
        }
    }
}

static gboolean
is_free (const Matcher *matcher, const AnfNode *node)
{
  return anf_matching_of (matcher->matching, node)->counterpart == NULL;
}

/* The same number for a paired node and its counterpart. */
static guint64
pair_number (const Matcher *matcher, guint side, const AnfNode *node)
{
  if (is_free (matcher, node))
    return 0;
  return 1
         + (side == ANF_BEFORE ? node : anf_matching_of (matcher->matching, node)->counterpart)
               ->index;
}

static guint64
key_of_cone (const Matcher *matcher, guint side, const AnfNode *node)
{
  return mix (matcher->cones[side][node->index], pair_number (matcher, side, node->graph->node));
}

static guint64
key_of_name (const Matcher *matcher, guint side, const AnfNode *node)
{
  return node->name != NULL ? mix (hash_op (node), g_str_hash (node->name)) : 0;
}

static guint64
key_of_inputs (const Matcher *matcher, guint side, const AnfNode *node)
{
  guint64 hash = 0;

  for (guint i = 1; i < node->n_inputs; i++)
    {
      const AnfNode *input = anf_node_input (node, i);

      if (input->kind != ANF_NODE_CNODE && input->kind != ANF_NODE_PARAMETER)
        continue;
      if (is_free (matcher, input))
        return 0;
      hash = mix (hash, pair_number (matcher, side, input));
    }
  return hash;
}

static guint64
key_of_op_and_inputs (const Matcher *matcher, guint side, const AnfNode *node)
{
  return key_of_inputs (matcher, side, node) != 0
             ? mix (key_of_inputs (matcher, side, node), hash_op (node))
             : 0;
}

typedef struct
{
  guint64 key;
  guint counts[2];
  GQueue befores;
} Bucket;

static void
bucket_free (gpointer bucket)
{
  g_queue_clear (&((Bucket *) bucket)->befores);
  g_free (bucket);
}

static Bucket *
find_bucket (GHashTable *buckets, guint64 key)
{
  Bucket *bucket = g_hash_table_lookup (buckets, &key);

  if (bucket == NULL)
    {
      bucket = g_memdup2 (&(Bucket){ key }, sizeof (Bucket));
      g_hash_table_add (buckets, bucket);
    }
  return bucket;
}

/* Pairs free nodes with equal keys, in order; with @only_unique, just where there is no choice. */
static void
match_by_key (Matcher *matcher, KeyFunc key_of, gboolean only_unique)
{
  g_autoptr (GHashTable) buckets =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, bucket_free, NULL);
  g_autoptr (GPtrArray) afters = g_ptr_array_new ();
  g_autoptr (GPtrArray) their_buckets = g_ptr_array_new ();

  for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
    for (guint i = 0; i < matcher->matching->nodes[side]->len; i++)
      {
        AnfNode *node = matcher->matching->nodes[side]->pdata[i];
        guint64 key = is_free (matcher, node) ? key_of (matcher, side, node) : 0;
        Bucket *bucket;

        if (key == 0)
          continue;
        bucket = find_bucket (buckets, key);
        bucket->counts[side]++;
        if (side == ANF_BEFORE)
          g_queue_push_tail (&bucket->befores, node);
        else
          {
            g_ptr_array_add (afters, node);
            g_ptr_array_add (their_buckets, bucket);
          }
      }
  for (guint i = 0; i < afters->len; i++)
    {
      Bucket *bucket = their_buckets->pdata[i];

      if (bucket->befores.length > 0
          && (!only_unique || (bucket->counts[ANF_BEFORE] == 1 && bucket->counts[ANF_AFTER] == 1)))
        anf_matching_pair (matcher->matching, g_queue_pop_head (&bucket->befores),
                           afters->pdata[i]);
    }
}

static gboolean
have_same_cone (const Matcher *matcher, const AnfNode *before, const AnfNode *after)
{
  return matcher->cones[ANF_BEFORE][before->index] == matcher->cones[ANF_AFTER][after->index];
}

static gboolean
have_same_op (const Matcher *matcher, const AnfNode *before, const AnfNode *after)
{
  return anf_node_op (before) == anf_node_op (after);
}

/* The same op, or another in the same place: between the same reader and the same inputs. */
static gboolean
have_same_place (const Matcher *matcher, const AnfNode *before, const AnfNode *after)
{
  return have_same_op (matcher, before, after)
         || (key_of_inputs (matcher, ANF_BEFORE, before) != 0
             && key_of_inputs (matcher, ANF_BEFORE, before)
                    == key_of_inputs (matcher, ANF_AFTER, after));
}

static void
pair_graph_ends (Matcher *matcher, const AnfGraph *before, const AnfGraph *after,
                 GPtrArray *pending)
{
  for (guint i = 0;
       before->parameters->len == after->parameters->len && i < before->parameters->len; i++)
    anf_matching_pair (matcher->matching, anf_graph_parameter (before, i),
                       anf_graph_parameter (after, i));
  if (before->last != NULL && after->last != NULL
      && have_same_op (matcher, before->last, after->last)
      && anf_matching_pair (matcher->matching, before->last, after->last))
    g_ptr_array_add (pending, after->last);
}

/* Spreads from each pair to its inputs, and so on upwards, into the graphs among them too. */
static void
match_upwards (Matcher *matcher, Resemblance resemble)
{
  AnfMatching *matching = matcher->matching;
  g_autoptr (GPtrArray) pending = g_ptr_array_new ();

  g_ptr_array_extend (pending, matching->nodes[ANF_AFTER], NULL, NULL);
  for (guint i = 0; i < matching->after->graphs->len; i++)
    {
      const AnfGraph *graph = anf_module_graph (matching->after, i);

      if (!is_free (matcher, graph->node))
        pair_graph_ends (matcher, anf_matching_of (matching, graph->node)->counterpart->target,
                         graph, pending);
    }
  while (pending->len > 0)
    {
      const AnfNode *reader = g_ptr_array_steal_index (pending, pending->len - 1);
      const AnfNode *old_reader = anf_matching_of (matching, reader)->counterpart;

      for (guint i = 0; old_reader != NULL && i < MIN (reader->n_inputs, old_reader->n_inputs); i++)
        {
          AnfNode *before = anf_node_input (old_reader, i), *after = anf_node_input (reader, i);

          if (after->kind == ANF_NODE_GRAPH && anf_matching_pair (matching, before, after))
            pair_graph_ends (matcher, before->target, after->target, pending);
          else if (anf_node_is_value (after) && before->kind == after->kind
                   && resemble (matcher, before, after)
                   && anf_matching_pair (matching, before, after))
            g_ptr_array_add (pending, after);
        }
    }
}

/* A free node that applies the same op to the counterparts of the inputs of @after, or NULL. */
static AnfNode *
find_twin_reader (const Matcher *matcher, const AnfNode *after)
{
  guint64 key = key_of_op_and_inputs (matcher, ANF_AFTER, after);
  guint n_tried = 0;

  for (guint i = 1; key != 0 && i < after->n_inputs; i++)
    if (anf_node_input (after, i)->kind == ANF_NODE_CNODE)
      anf_node_foreach_use (
          anf_matching_of (matcher->matching, anf_node_input (after, i))->counterpart, use)
        {
          if (n_tried++ == MOST_READERS_TRIED)
            return NULL;
          if (is_free (matcher, use->user)
              && key_of_op_and_inputs (matcher, ANF_BEFORE, use->user) == key)
            return use->user;
        }
  return NULL;
}

/* Spreads from pairs to their readers. One sweep in order follows a chain to its end. */
static void
match_downwards (Matcher *matcher)
{
  match_by_key (matcher, key_of_op_and_inputs, TRUE);
  for (guint i = 0; i < matcher->matching->nodes[ANF_AFTER]->len; i++)
    {
      AnfNode *after = matcher->matching->nodes[ANF_AFTER]->pdata[i];
      AnfNode *before = is_free (matcher, after) ? find_twin_reader (matcher, after) : NULL;

      if (before != NULL)
        anf_matching_pair (matcher->matching, before, after);
    }
}

void
anf_match_structure (AnfMatching *matching)
{
  Matcher matcher = { matching };

  hash_cones (&matcher, ANF_BEFORE, matching->before);
  hash_cones (&matcher, ANF_AFTER, matching->after);
  anf_matching_pair (matching, matching->before->entry->node, matching->after->entry->node);
  match_upwards (&matcher, have_same_cone);
  anf_match_graph_names (matching);
  match_upwards (&matcher, have_same_cone);
  match_by_key (&matcher, key_of_cone, TRUE);
  match_by_key (&matcher, key_of_name, TRUE);
  match_downwards (&matcher);
  match_upwards (&matcher, have_same_op);
  match_upwards (&matcher, have_same_place);
  match_by_key (&matcher, key_of_cone, FALSE);
  match_downwards (&matcher);
  g_free (matcher.cones[ANF_BEFORE]);
  g_free (matcher.cones[ANF_AFTER]);
}
