#include "viewer/gtk/details.h"

#include "core/text.h"
#include "dump/text/text.h"
#include "ir/op.h"

#include <math.h>

/* A section that would be longer ends by saying how much it left out. */
#define MOST_LINES 40
#define MOST_ELEMENTS 32

typedef struct
{
  const AnfPage *page;
  GArray *details;
  const char *section;
  guint n_lines;
} Writer;

static void
detail_clear (gpointer data)
{
  AnfDetail *detail = data;

  g_free (detail->key);
  g_free (detail->text);
  g_free (detail->note);
}

static Writer
writer_new (const AnfPage *page)
{
  GArray *details = g_array_new (FALSE, FALSE, sizeof (AnfDetail));

  g_array_set_clear_func (details, detail_clear);
  return (Writer){ page, details };
}

static void
begin_section (Writer *writer, const char *section)
{
  if (writer->n_lines > MOST_LINES)
    {
      AnfDetail rest = { writer->section,
                         .text = g_strdup_printf ("and %u more", writer->n_lines - MOST_LINES) };

      g_array_append_val (writer->details, rest);
    }
  writer->section = section;
  writer->n_lines = 0;
}

static GArray *
finish (Writer *writer)
{
  begin_section (writer, NULL);
  return writer->details;
}

/* Takes the strings of @detail. */
static void
add (Writer *writer, AnfDetail detail)
{
  detail.section = writer->section;
  if (writer->n_lines++ < MOST_LINES)
    g_array_append_val (writer->details, detail);
  else
    detail_clear (&detail);
}

/* Leaves out an empty or NULL @text. */
static void
add_text (Writer *writer, const char *key, const char *text)
{
  if (text != NULL && *text != '\0')
    add (writer, (AnfDetail){ .key = g_strdup (key), .text = g_strdup (text) });
}

static void
add_number (Writer *writer, const char *key, guint number)
{
  add (writer, (AnfDetail){ .key = g_strdup (key), .text = g_strdup_printf ("%u", number) });
}

/* A graph leads to its first node, and a node of the stage before to what it is now. What the scene
 * doesn't show leads nowhere. */
static AnfNode *
destination_of (const AnfScene *scene, AnfNode *node)
{
  const AnfGraph *graph = node->target;
  const AnfSceneBox *box;

  if (graph != NULL)
    node = graph->parameters->len > 0 ? anf_graph_parameter (graph, 0) : graph->first;
  box = anf_scene_find (scene, node);
  if (box == NULL)
    return NULL;
  return node->kind == ANF_NODE_CONSTANT ? node : box->node;
}

/* Takes @key. */
static void
add_link (Writer *writer, char *key, AnfNode *node)
{
  GString *text = g_string_new (NULL);

  anf_node_append_reference (node, text);
  if (node->kind == ANF_NODE_CNODE)
    anf_node_append_reference (anf_node_input (node, 0), g_string_append_c (text, ' '));
  else if (anf_node_is_value (node) && node->name != NULL)
    g_string_append_printf (text, " %s", node->name);
  add (writer, (AnfDetail){ .key = key,
                            .text = g_string_free (text, FALSE),
                            .note = node->type != NULL ? anf_type_to_string (node->type) : NULL,
                            .link = destination_of (writer->page->scene, node) });
}

static void
add_basics (Writer *writer, const AnfNode *node)
{
  g_autofree char *type = anf_type_to_string (node->type);
  g_autofree char *graph = anf_node_to_reference (node->graph->node);
  g_autoptr (GString) placement = g_string_new (NULL);

  anf_text_append_placement (node, placement);
  add_text (writer, "type", type);
  add_text (writer, "memory", placement->str);
  add_text (writer, "graph", graph);
  add_text (writer, "scope", node->scope);
  add_text (writer, "file", node->file);

  begin_section (writer, "Attributes");
  for (guint i = 0; i < anf_attrs_length (node->attrs); i++)
    {
      g_autoptr (GString) value = g_string_new (NULL);

      anf_attr_append_value (&node->attrs->items[i], value);
      add_text (writer, node->attrs->items[i].name, value->str);
    }
}

static void
add_merges (Writer *writer, const AnfNode *node)
{
  const GArray *merges = writer->page->diff->merges;

  for (guint i = 0; i < merges->len; i++)
    {
      const AnfMerge *merge = &g_array_index (merges, AnfMerge, i);

      for (guint j = 0; j < merge->from->len; j++)
        if (merge->into == node)
          add_link (writer, g_strdup ("from"), merge->from->pdata[j]);
        else if (merge->from->pdata[j] == node)
          add_link (writer, g_strdup ("became"), merge->into);
    }
}

static void
add_changes (Writer *writer, const AnfNode *node)
{
  const AnfDiff *diff = writer->page->diff;
  AnfChange change = anf_diff_change_of (diff, node);
  g_auto (GStrv) lines = change == ANF_CHANGE_CHANGED ? anf_diff_describe (diff, node) : NULL;

  begin_section (writer, "In this stage");
  if (change == ANF_CHANGE_ADDED || change == ANF_CHANGE_REMOVED)
    add_text (writer, NULL, change == ANF_CHANGE_ADDED ? "Added" : "Removed");
  for (guint i = 0; lines != NULL && lines[i] != NULL; i++)
    add_text (writer, NULL, lines[i]);
  add_merges (writer, node);
}

static int
compare_uses (gconstpointer a, gconstpointer b)
{
  const AnfUse *first = *(AnfUse *const *) a, *second = *(AnfUse *const *) b;

  if (first->user != second->user)
    return first->user->index < second->user->index ? -1 : 1;
  return first < second ? -1 : 1;
}

static void
add_neighbors (Writer *writer, const AnfNode *node)
{
  g_autoptr (GPtrArray) uses = g_ptr_array_new ();

  begin_section (writer, "Inputs");
  for (guint i = 0; i < node->n_inputs; i++)
    add_link (writer, g_strdup_printf ("%u", i), anf_node_input (node, i));

  begin_section (writer, "Users");
  anf_node_foreach_use (node, use)
    g_ptr_array_add (uses, use);
  g_ptr_array_sort (uses, compare_uses);
  for (guint i = 0; i < uses->len; i++)
    {
      const AnfUse *use = uses->pdata[i];

      add_link (writer, g_strdup_printf ("as %u", (guint) (use - use->user->inputs)), use->user);
    }
}

static void
add_provenance (Writer *writer, const AnfNode *node)
{
  const AnfEvent *event = node->made_by;
  g_autoptr (GString) ids = g_string_new (NULL);

  begin_section (writer, "Source");
  for (guint i = 0; i < anf_node_n_sources (node); i++)
    {
      const AnfSource *source = anf_node_source (node, i);

      add (writer, (AnfDetail){ .text = g_strdup_printf ("%s:%u", source->file, source->line),
                                .note = g_strdup (source->text) });
    }
  if (event == NULL)
    return;
  begin_section (writer, "Origin");
  for (guint i = 0; i < event->n_old; i++)
    g_string_append_printf (ids, "%s%%%s", i > 0 ? ", " : "", event->old_ids[i]);
  add_text (writer, "stage", event->stage);
  add_text (writer, "rule", event->rule);
  add_text (writer, "event", anf_event_kind_name (event->kind));
  add_text (writer, "from", ids->str);
}

/* All of them if @node is NULL. */
static void
add_remarks (Writer *writer, const AnfNode *node)
{
  const GArray *remarks = writer->page->module->remarks;

  begin_section (writer, "Remarks");
  for (guint i = 0; i < remarks->len; i++)
    {
      const AnfRemark *remark = &g_array_index (remarks, AnfRemark, i);

      if (node == NULL || g_str_equal (remark->node_id, node->id))
        add (writer,
             (AnfDetail){ .key = node == NULL ? g_strconcat ("%", remark->node_id, NULL) : NULL,
                          .text = g_strdup (remark->text),
                          .note = g_strdup (remark->rule) });
    }
}

GArray *
anf_details_of_node (const AnfPage *page, const AnfNode *node)
{
  Writer writer = writer_new (page);

  add_basics (&writer, node);
  if (page->diff != NULL)
    add_changes (&writer, node);
  add_remarks (&writer, node);
  add_neighbors (&writer, node);
  add_provenance (&writer, node);
  return finish (&writer);
}

/* "20 × folded by into-conv", in the order that each first happened. */
static void
add_event_counts (Writer *writer, const GPtrArray *events)
{
  g_autoptr (GHashTable) counts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GPtrArray) texts = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < events->len; i++)
    {
      const AnfEvent *event = events->pdata[i];
      char *text = g_strdup_printf ("%s by %s", anf_event_kind_name (event->kind), event->rule);
      guint count = GPOINTER_TO_UINT (g_hash_table_lookup (counts, text));

      if (count == 0)
        g_ptr_array_add (texts, g_strdup (text));
      g_hash_table_insert (counts, text, GUINT_TO_POINTER (count + 1));
    }
  for (guint i = 0; i < texts->len; i++)
    {
      g_autofree char *count = g_strdup_printf (
          "%u ×", GPOINTER_TO_UINT (g_hash_table_lookup (counts, texts->pdata[i])));

      add_text (writer, count, texts->pdata[i]);
    }
}

GArray *
anf_details_of_stage (const AnfPage *page)
{
  Writer writer = writer_new (page);

  add_number (&writer, "nodes", anf_module_count_cnodes (page->module));
  if (page->diff != NULL)
    {
      add_number (&writer, "added", page->diff->added->len);
      add_number (&writer, "removed", page->diff->removed->len);
      add_number (&writer, "changed", page->diff->changed->len);
    }
  if (page->snapshot->seconds >= 0)
    add (&writer,
         (AnfDetail){ .key = g_strdup ("time"),
                      .text = g_strdup_printf ("%.2f ms", page->snapshot->seconds * 1e3) });
  begin_section (&writer, "Events");
  add_event_counts (&writer, page->module->events);
  add_remarks (&writer, NULL);
  begin_section (&writer, "Graphs");
  for (guint i = 0; i < page->module->graphs->len; i++)
    add_link (&writer, NULL, anf_module_graph (page->module, i)->node);
  return finish (&writer);
}

char *
anf_details_summarize_tensor (const AnfTensor *tensor)
{
  GString *text = g_string_new (tensor->n_elements == 0 ? "no elements" : "");
  double least = INFINITY, most = -INFINITY, sum = 0;
  gint64 n_finite = 0;

  for (gint64 i = 0; i < MIN (tensor->n_elements, MOST_ELEMENTS); i++)
    anf_tensor_append_element (tensor, i, g_string_append (text, i > 0 ? ", " : ""));
  if (tensor->n_elements <= MOST_ELEMENTS)
    return g_string_free (text, FALSE);

  for (gint64 i = 0; i < tensor->n_elements; i++)
    {
      double value = anf_tensor_get_real (tensor, i);

      if (!isfinite (value))
        continue;
      least = MIN (least, value);
      most = MAX (most, value);
      sum += value;
      n_finite++;
    }
  g_string_append_printf (text, ", …\n\n%" G_GINT64_FORMAT " elements", tensor->n_elements);
  if (n_finite < tensor->n_elements)
    g_string_append_printf (text, ", %" G_GINT64_FORMAT " not finite",
                            tensor->n_elements - n_finite);
  if (n_finite > 0)
    g_string_append_printf (text, "\nmin  %g\nmean %g\nmax  %g", least, sum / n_finite, most);
  return g_string_free (text, FALSE);
}
