#include "dump/onnx/order.h"

static void add_reads (const Anf__Onnx__Node *node, GPtrArray *names, guint depth);

static GPtrArray *
new_names (void)
{
  return g_ptr_array_new_with_free_func (g_free);
}

/* Those that the graph in @attribute takes from the graphs around it. */
static void
add_captures (const Anf__Onnx__Attribute *attribute, GPtrArray *names, guint depth)
{
  g_autoptr (AnfOnnxGraph) body =
      anf__onnx__graph__unpack (NULL, attribute->graph.len, attribute->graph.data);
  g_autoptr (GHashTable) own = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GPtrArray) reads = new_names ();

  if (body == NULL)
    return;
  for (gsize i = 0; i < body->n_inputs; i++)
    g_hash_table_add (own, (gpointer) anf_onnx_text (body->inputs[i]->name));
  for (gsize i = 0; i < body->n_initializers; i++)
    g_hash_table_add (own, (gpointer) anf_onnx_text (body->initializers[i]->name));
  for (gsize i = 0; i < body->n_nodes; i++)
    {
      add_reads (body->nodes[i], reads, depth);
      for (gsize k = 0; k < body->nodes[i]->n_outputs; k++)
        g_hash_table_add (own, body->nodes[i]->outputs[k]);
    }
  for (gsize i = 0; i < body->n_outputs; i++)
    g_ptr_array_add (reads, g_strdup (anf_onnx_text (body->outputs[i]->name)));
  for (guint i = 0; i < reads->len; i++)
    if (!g_hash_table_contains (own, reads->pdata[i]))
      g_ptr_array_add (names, g_steal_pointer (&reads->pdata[i]));
}

static void
add_reads (const Anf__Onnx__Node *node, GPtrArray *names, guint depth)
{
  for (gsize i = 0; i < node->n_inputs; i++)
    g_ptr_array_add (names, g_strdup (node->inputs[i]));
  for (gsize i = 0; i < node->n_attributes && depth < ANF_ONNX_MAX_NESTING; i++)
    if (node->attributes[i]->kind == ANF_ONNX_GRAPH)
      add_captures (node->attributes[i], names, depth + 1);
}

/* From a name to the place of the first node that gives it, plus 1. */
static GHashTable *
list_producers (const Anf__Onnx__Graph *graph)
{
  GHashTable *producers = g_hash_table_new (g_str_hash, g_str_equal);

  for (gsize i = graph->n_nodes; i > 0; i--)
    for (gsize k = 0; k < graph->nodes[i - 1]->n_outputs; k++)
      g_hash_table_insert (producers, graph->nodes[i - 1]->outputs[k], GSIZE_TO_POINTER (i));
  g_hash_table_remove (producers, "");
  return producers;
}

typedef struct
{
  gsize place;
  GPtrArray *reads; /* those that are still to be followed */
} Visit;

static void
begin_visit (const Anf__Onnx__Graph *graph, gsize place, gboolean *is_seen, GArray *stack)
{
  Visit visit = { place, NULL };

  if (is_seen[place])
    return;
  is_seen[place] = TRUE;
  visit.reads = new_names ();
  add_reads (graph->nodes[place], visit.reads, 0);
  g_array_append_val (stack, visit);
}

/* A cycle is cut, and reading its nodes then reports the name that is missing. */
GArray *
anf_onnx_order_nodes (const Anf__Onnx__Graph *graph)
{
  g_autoptr (GHashTable) producers = list_producers (graph);
  g_autoptr (GArray) stack = g_array_new (FALSE, FALSE, sizeof (Visit));
  g_autofree gboolean *is_seen = g_new0 (gboolean, graph->n_nodes);
  GArray *order = g_array_new (FALSE, FALSE, sizeof (gsize));

  for (gsize first = 0; first < graph->n_nodes; first++)
    for (begin_visit (graph, first, is_seen, stack); stack->len > 0;)
      {
        Visit visit = g_array_index (stack, Visit, stack->len - 1);
        gsize producer;

        if (visit.reads->len == 0)
          {
            g_array_append_val (order, visit.place);
            g_ptr_array_unref (visit.reads);
            g_array_set_size (stack, stack->len - 1);
            continue;
          }
        producer = GPOINTER_TO_SIZE (g_hash_table_lookup (producers, visit.reads->pdata[0]));
        g_ptr_array_remove_index_fast (visit.reads, 0);
        if (producer != 0)
          begin_visit (graph, producer - 1, is_seen, stack);
      }
  return order;
}
