/* Which values have no box, but are rows in the boxes that read them. */
#include "viewer/scene/draft.h"

#include "dump/idioms.h"

static gboolean
is_weight (const AnfScene *scene, const AnfNode *node)
{
  return node->kind == ANF_NODE_PARAMETER
         && (anf_idiom_is_weight (node) || scene->is_handed_on[anf_scene_slot (scene, node)]);
}

/* Whatever applies a graph gives it its last inputs. A loop's states and rows change from trip to
 * trip, so they are not the weights that they start from. */
static void
hand_on (AnfScene *scene, const AnfNode *call, const AnfGraph *callee)
{
  guint n_parameters = callee->parameters->len;
  guint64 n_varying = (guint64) anf_attrs_get_integer (call->attrs, "states", 0)
                      + (guint64) anf_attrs_get_integer (call->attrs, "sequences", 0);

  for (guint64 i = n_varying; i < n_parameters && n_parameters < call->n_inputs; i++)
    {
      const AnfNode *argument = anf_node_input (call, call->n_inputs - n_parameters + i),
                    *parameter = anf_graph_parameter (callee, i);

      if ((argument->kind == ANF_NODE_CONSTANT || is_weight (scene, argument))
          && argument->name != NULL && g_strcmp0 (argument->name, parameter->name) == 0)
        scene->is_handed_on[anf_scene_slot (scene, parameter)] = TRUE;
    }
}

void
anf_scene_follow_weights (AnfScene *scene, const AnfModule *module)
{
  g_autoptr (GPtrArray) queue = g_ptr_array_new ();
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  if (module == NULL || module->graphs->len == 1)
    return;
  g_ptr_array_add (queue, module->entry);
  for (guint i = 0; i < queue->len; i++)
    anf_graph_foreach_node ((const AnfGraph *) queue->pdata[i], node)
      for (guint j = 0; j < node->n_inputs; j++)
        {
          const AnfNode *input = anf_node_input (node, j);

          if (input->kind != ANF_NODE_GRAPH)
            continue;
          hand_on (scene, node, input->target);
          if (g_hash_table_add (seen, input->target))
            g_ptr_array_add (queue, input->target);
        }
}

/* A weight that changed needs a box to say so. */
gboolean
anf_scene_tucks (const AnfScene *scene, const AnfNode *node)
{
  return node->uses != NULL
         && (node->kind == ANF_NODE_CONSTANT
             || (node->kind == ANF_NODE_PARAMETER
                 && is_weight (scene, anf_scene_drawn_as (scene, node))
                 && (scene->diff == NULL
                     || anf_diff_change_of (scene->diff, node) == ANF_CHANGE_NONE)));
}
