/* MindSpore's drawings. A cluster is a graph, and a table with numbered ports a CNode. Any other
 * input has a shape for each use. A ModelDigraph writes the primitive in the CNode's table instead,
 * and numbers the ports from the first argument. */
#include "dump/dot/readers.h"

#include "dump/mindspore/words.h"
#include "ir/build.h"
#include "ir/foreign.h"
#include "ir/op.h"

#define PORT "<td port='"
#define ROW_END "</td></tr>"
#define INSTANCE "instance name"

typedef enum
{
  SHAPE_CNODE,
  SHAPE_VALUE, /* a constant or a primitive */
  SHAPE_PARAMETER,
  SHAPE_PARAMETER_LIST,
  SHAPE_GRAPH,
  SHAPE_UNKNOWN,
} Shape;

/* The parameters of a graph that have one name. Only the addresses of their uses tell them apart.
 */
typedef struct
{
  GPtrArray *parameters;
  GHashTable *by_address; /* NULL until there are several */
} Namesakes;

typedef struct
{
  const AnfDrawing *drawing;
  AnfModule *module;
  AnfMindSporeWords *words;
  gboolean is_model;
  GHashTable *clusters;   /* shape -> the cluster that it is in */
  GHashTable *names;      /* cluster -> what the references to it say */
  GHashTable *graphs;     /* cluster -> graph */
  GHashTable *cnodes;     /* shape -> CNode */
  GHashTable *parameters; /* "GRAPH:NAME" -> Namesakes */
} Reader;

static void
namesakes_free (gpointer data)
{
  Namesakes *namesakes = data;

  g_ptr_array_unref (namesakes->parameters);
  g_clear_pointer (&namesakes->by_address, g_hash_table_unref);
  g_free (namesakes);
}

/* As in the text, the entry's ids have no prefix. */
static const char *
make_id (const AnfGraph *graph, const char *local)
{
  g_autofree char *id = g_strconcat (graph->name, ":", local, NULL);

  return anf_module_claim_id (graph->module, graph == graph->module->entry ? local : id);
}

static const char *
label_of (const Reader *self, void *object)
{
  return anf_drawing_label (self->drawing, object, NULL);
}

static Shape
classify (const Reader *self, Agnode_t *shape)
{
  const char *outline = anf_drawing_get (self->drawing, shape, "shape");
  const char *label = label_of (self, shape);

  if (g_str_equal (outline, "oval"))
    return SHAPE_GRAPH;
  if (g_str_equal (outline, "octagon") || g_str_equal (outline, "ellipse"))
    return SHAPE_PARAMETER;
  if (g_str_has_prefix (label, "<table port='core'>"))
    return SHAPE_CNODE;
  if (g_str_has_prefix (label, "<table port='core' "))
    return SHAPE_VALUE;
  return g_str_has_prefix (label, "<table bgcolor=") ? SHAPE_PARAMETER_LIST : SHAPE_UNKNOWN;
}

/* The text of each row of @shape's table but that of its ports. Nothing in it is escaped. */
static GPtrArray *
read_rows (const Reader *self, Agnode_t *shape)
{
  GPtrArray *rows = g_ptr_array_new_with_free_func (g_free);
  const char *start, *end = label_of (self, shape);

  while ((start = strstr (end, "<tr><td")) != NULL && (end = strstr (start, ROW_END)) != NULL)
    if (strncmp (start + strlen ("<tr>"), PORT, strlen (PORT)) != 0)
      {
        const char *text = strchr (start + strlen ("<tr>"), '>') + 1;

        g_ptr_array_add (rows, g_strndup (text, MAX (end - text, 0)));
      }
  return rows;
}

static char *
row_at (const GPtrArray *rows, guint i)
{
  return i < rows->len ? rows->pdata[i] : "";
}

/* Each ", " in a value has become a line break. */
static char *
join_lines (const char *text)
{
  g_auto (GStrv) lines = g_strsplit (text, "<br/>", -1);

  return g_strjoinv (", ", lines);
}

/* "stride (1, 1)<br/>group 1" */
static void
read_attributes (Reader *self, AnfNode *node, const char *text)
{
  g_auto (GStrv) lines = g_strsplit (text, "<br/>", -1);

  for (char **line = lines; *line != NULL; line++)
    {
      char *value = *line;
      const char *name = strsep (&value, " ");

      if (*name != '\0')
        anf_mindspore_add_attr (self->words, node, name, value != NULL ? value : "");
    }
}

/* The cluster that the dot-headed arrow of a reference leads to, or NULL. */
static Agraph_t *
find_target (const Reader *self, Agnode_t *reference)
{
  Agraph_t *root = agroot (reference);

  for (Agedge_t *edge = agfstout (root, reference); edge != NULL; edge = agnxtout (root, edge))
    if (anf_drawing_has (self->drawing, edge, "arrowhead", "dot"))
      return g_hash_table_lookup (self->clusters, aghead (edge));
  return NULL;
}

/* Without the "[managed]" or "[debug name]" that may end it. */
static char *
read_graph_name (const Reader *self, void *object)
{
  g_autofree char *label = anf_drawing_cut_name (label_of (self, object));
  const char *end = label + strlen (label);
  guint depth = 0;

  for (const char *c = end; g_str_has_suffix (label, "]") && c-- > label + 1;)
    if (*c == ']')
      depth++;
    else if (*c == '[' && --depth == 0)
      return g_strndup (label, c - label);
  return g_strdup (*label != '\0' ? label : "graph");
}

/* A row is "x", or for a weight "fc.weight[10,84,]". */
static void
add_parameter (Reader *self, AnfGraph *graph, char *row)
{
  g_autofree char *id = g_strdup_printf ("para%u", graph->parameters->len + 1);
  AnfNode *parameter = anf_graph_add_parameter (graph, make_id (graph, id));
  char *sizes = strrchr (row, '[');
  g_autofree char *key = NULL;
  Namesakes *namesakes;

  if (sizes != NULL && g_str_equal (sizes + 1 + strspn (sizes + 1, "0123456789-,"), "]"))
    {
      g_autoptr (GString) shape = g_string_new (sizes);

      g_string_replace (shape, ",]", "]", 1);
      parameter->type = anf_type_new_spelled (shape->str, 0, NULL);
      *sizes = '\0';
    }
  anf_node_set_name (parameter, row);
  key = g_strconcat (graph->name, ":", row, NULL);
  namesakes = g_hash_table_lookup (self->parameters, key);
  if (namesakes == NULL)
    {
      namesakes = g_memdup2 (&(Namesakes){ g_ptr_array_new () }, sizeof (Namesakes));
      g_hash_table_insert (self->parameters, g_steal_pointer (&key), namesakes);
    }
  else if (namesakes->by_address == NULL)
    namesakes->by_address = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_ptr_array_add (namesakes->parameters, parameter);
}

static void
add_parameters (Reader *self, AnfGraph *graph, Agnode_t *list)
{
  g_autoptr (GPtrArray) rows = read_rows (self, list);

  for (guint i = 1; i < rows->len; i++)
    {
      add_parameter (self, graph, rows->pdata[i]);
      anf_graph_parameter (graph, graph->parameters->len - 1)->line =
          anf_drawing_line (self->drawing, list);
    }
}

static gboolean
chop_suffix (char *text, const char *suffix)
{
  if (!g_str_has_suffix (text, suffix))
    return FALSE;
  text[strlen (text) - strlen (suffix)] = '\0';
  return TRUE;
}

/* The rows are "CNode(name)", or in a ModelDigraph "AddCNode", or "Conv2D" and "group 1CNode". */
static void
add_cnode (Reader *self, AnfGraph *graph, Agnode_t *box)
{
  g_autoptr (GPtrArray) rows = read_rows (self, box);
  char *title = row_at (rows, 0), *last = row_at (rows, rows->len - 1), *name;
  guint n_inputs = self->is_model;
  AnfNode *node;

  for (const char *c = label_of (self, box); (c = strchr (c, '<')) != NULL; c++)
    n_inputs += strncmp (c, PORT, strlen (PORT)) == 0;
  node = anf_drawing_add_cnode (self->drawing, box, graph, "", MAX (n_inputs, 1));
  g_hash_table_insert (self->cnodes, box, node);

  name = g_strrstr (last, "CNode(");
  if (name != NULL && chop_suffix (name, ")"))
    {
      anf_node_set_name (node, name + strlen ("CNode("));
      *name = '\0';
    }
  else
    chop_suffix (last, "CNode");
  if (*title == '\0')
    return;
  anf_mindspore_set_op (self->words, node, title);
  if (rows->len > 1)
    read_attributes (self, node, last);
}

static void
add_graph (Reader *self, Agraph_t *cluster)
{
  Agnode_t *reference = g_hash_table_lookup (self->names, cluster);
  g_autofree char *name = read_graph_name (self, reference != NULL ? (void *) reference : cluster);
  AnfGraph *graph = anf_module_add_graph (self->module, name);

  graph->line = anf_drawing_line (self->drawing, cluster);
  g_hash_table_insert (self->graphs, cluster, graph);
  anf_drawing_foreach_node (cluster, shape)
    if (g_hash_table_lookup (self->clusters, shape) != cluster)
      continue;
    else if (classify (self, shape) == SHAPE_CNODE)
      add_cnode (self, graph, shape);
    else if (classify (self, shape) == SHAPE_PARAMETER_LIST)
      add_parameters (self, graph, shape);
}

static AnfNode *
find_graph (Reader *self, Agnode_t *reference)
{
  AnfGraph *graph = g_hash_table_lookup (self->graphs, find_target (self, reference));
  g_autofree char *name = NULL;

  if (graph != NULL)
    return graph->node;
  name = read_graph_name (self, reference);
  graph = anf_module_find_graph (self->module, name);
  if (graph == NULL)
    {
      graph = anf_module_add_graph (self->module, name);
      if (!self->drawing->module->is_torn)
        anf_module_warn (self->module, anf_drawing_line (self->drawing, reference),
                         "@%s is not drawn", name);
    }
  return graph->node;
}

/* Takes them to be first used in their order. @use is "nodeADDRESS_N". */
static AnfNode *
guess_parameter (Namesakes *namesakes, const char *use)
{
  g_autofree char *address = g_strndup (use, strcspn (use, "_"));
  AnfNode *parameter = g_hash_table_lookup (namesakes->by_address, address);

  if (parameter == NULL)
    {
      parameter =
          namesakes->parameters
              ->pdata[g_hash_table_size (namesakes->by_address) % namesakes->parameters->len];
      g_hash_table_insert (namesakes->by_address, g_steal_pointer (&address), parameter);
    }
  return parameter;
}

/* A parameter's shape is in the cluster of its own graph, wherever it is used. */
static void
connect_parameter (Reader *self, AnfNode *node, guint i, Agnode_t *shape)
{
  AnfGraph *graph = g_hash_table_lookup (self->graphs, g_hash_table_lookup (self->clusters, shape));
  g_autofree char *key =
      graph != NULL ? g_strconcat (graph->name, ":", label_of (self, shape), NULL) : NULL;
  Namesakes *namesakes = key != NULL ? g_hash_table_lookup (self->parameters, key) : NULL;

  if (namesakes == NULL)
    return;
  anf_node_set_input (node, i,
                      namesakes->by_address != NULL
                          ? guess_parameter (namesakes, anf_drawing_name (self->drawing, shape))
                          : namesakes->parameters->pdata[0]);
  if (namesakes->by_address != NULL)
    anf_node_add_ambiguity (node, i, g_ptr_array_ref (namesakes->parameters));
}

/* The rows are the class and the value. A primitive goes on with its instance name, and then its
 * attributes if it has any. */
static void
connect_value (Reader *self, AnfNode *node, guint i, Agnode_t *shape)
{
  g_autoptr (GPtrArray) rows = read_rows (self, shape);
  g_autofree char *text = join_lines (row_at (rows, 1));
  char *instance = row_at (rows, 2);

  if (i > 0)
    {
      anf_node_set_input (node, i, anf_mindspore_constant (self->words, node->graph, text));
      return;
    }
  anf_mindspore_set_op (self->words, node, text);
  if (g_str_has_prefix (instance, INSTANCE ":") && chop_suffix (instance, "<br/>"))
    anf_attrs_set_string (&node->attrs, INSTANCE, g_strstrip (instance + strlen (INSTANCE ":")));
  read_attributes (self, node, row_at (rows, 3));
}

static void
connect_input (Reader *self, AnfNode *node, guint i, Agnode_t *shape)
{
  Shape kind = classify (self, shape);

  if (g_hash_table_contains (self->cnodes, shape))
    anf_node_set_input (node, i, g_hash_table_lookup (self->cnodes, shape));
  else if (kind == SHAPE_VALUE)
    connect_value (self, node, i, shape);
  else if (kind == SHAPE_PARAMETER)
    connect_parameter (self, node, i, shape);
  else if (kind == SHAPE_GRAPH)
    anf_node_set_input (node, i, find_graph (self, shape));
}

static void
connect_cnode (Reader *self, Agnode_t *box, AnfNode *node)
{
  g_autoptr (GPtrArray) edges = anf_drawing_list_in_edges (box);

  for (guint k = 0; k < edges->len; k++)
    {
      Agedge_t *edge = edges->pdata[k];
      const char *port = anf_drawing_get (self->drawing, edge, "headport");
      gint64 i;

      if (anf_drawing_has (self->drawing, edge, "arrowhead", "dot"))
        continue;
      if (g_ascii_string_to_signed (port, 10, -self->is_model,
                                    (gint64) node->n_inputs - 1 - self->is_model, &i, NULL)
          && anf_node_input (node, i + self->is_model)->kind == ANF_NODE_NONE)
        connect_input (self, node, i + self->is_model, agtail (edge));
      else
        anf_module_warn (self->module, node->line, "the arrow into port '%s' is not understood",
                         port);
    }
}

/* NULL unless @shape is a CNode of the graph of @cluster. */
static AnfNode *
cnode_in (const Reader *self, Agraph_t *cluster, Agnode_t *shape)
{
  return g_hash_table_lookup (self->clusters, shape) == cluster
             ? g_hash_table_lookup (self->cnodes, shape)
             : NULL;
}

static gboolean
feeds_nothing (const Reader *self, Agnode_t *shape)
{
  Agraph_t *root = agroot (shape);

  for (Agedge_t *edge = agfstout (root, shape); edge != NULL; edge = agnxtout (root, edge))
    if (!anf_drawing_has (self->drawing, edge, "arrowhead", "dot"))
      return FALSE;
  return classify (self, shape) == SHAPE_GRAPH || classify (self, shape) == SHAPE_VALUE;
}

/* In a ModelDigraph no arrow joins a call to its graph, but both come in the same order. */
static void
connect_calls (Reader *self, Agraph_t *cluster)
{
  g_autoptr (GPtrArray) calls = g_ptr_array_new ();
  g_autoptr (GPtrArray) callees = g_ptr_array_new ();

  anf_drawing_foreach_node (cluster, shape)
    {
      AnfNode *node = cnode_in (self, cluster, shape);

      if (node != NULL && anf_node_input (node, 0)->kind == ANF_NODE_NONE)
        g_ptr_array_add (calls, node);
      else if (feeds_nothing (self, shape))
        g_ptr_array_add (callees, shape);
    }
  for (guint i = 0; calls->len == callees->len && i < calls->len; i++)
    connect_input (self, calls->pdata[i], 0, callees->pdata[i]);
}

static void
connect_graph (Reader *self, Agraph_t *cluster)
{
  anf_drawing_foreach_node (cluster, shape)
    if (cnode_in (self, cluster, shape) != NULL)
      connect_cnode (self, shape, cnode_in (self, cluster, shape));
  if (self->is_model && !self->drawing->module->is_torn)
    connect_calls (self, cluster);
}

/* MindSpore draws the Return first, so the rest now follows it only if inner graphs alone read it.
 * CNodes are numbered as they come. */
static void
finish_graph (Reader *self, AnfGraph *graph)
{
  g_autoptr (GString) id = g_string_new (NULL);
  AnfNode *result = NULL;
  guint n_cnodes = 0;

  anf_graph_foreach_node (graph, node)
    if (result == NULL && anf_node_op (node) == &anf_op_return)
      result = node;
  if (result != NULL)
    anf_node_move_before (result, NULL);
  anf_graph_foreach_node (graph, node)
    {
      if (node->kind != ANF_NODE_CNODE)
        continue;
      g_string_printf (id, "%u", n_cnodes++);
      node->id = make_id (graph, node == result ? "return" : id->str);
      for (guint i = 0; i < node->n_inputs; i++)
        if (anf_node_input (node, i)->kind == ANF_NODE_NONE)
          anf_drawing_miss_input (self->drawing, node, i);
    }
}

/* Finds each shape's cluster, and a reference to each cluster: 2.x calls them all _anonymous_. */
static void
survey (Reader *self, Agraph_t *root, const GPtrArray *clusters)
{
  for (guint i = 0; i < clusters->len; i++)
    anf_drawing_foreach_node (clusters->pdata[i], shape)
      g_hash_table_insert (self->clusters, shape, clusters->pdata[i]);
  anf_drawing_foreach_node (root, shape)
    {
      Shape kind = classify (self, shape);

      if (kind == SHAPE_GRAPH)
        g_hash_table_insert (self->names, find_target (self, shape), shape);
      else if (kind == SHAPE_CNODE && strstr (label_of (self, shape), "eturnCNode" ROW_END) != NULL)
        self->is_model = TRUE;
      if (kind == SHAPE_UNKNOWN || !g_hash_table_contains (self->clusters, shape))
        anf_module_warn (self->module, anf_drawing_line (self->drawing, shape),
                         "'%s' is none of the shapes that MindSpore draws, and is left out",
                         anf_drawing_name (self->drawing, shape));
    }
}

gboolean
anf_drawing_read_mindspore (const AnfDrawing *drawing)
{
  Agraph_t *root = drawing->graphs->pdata[0];
  g_autoptr (GPtrArray) clusters = anf_drawing_list_subgraphs (root);
  g_autoptr (GHashTable) owners = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) names = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) graphs = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) cnodes = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) parameters =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, namesakes_free);
  AnfModule *module = drawing->module;
  g_autoptr (AnfMindSporeWords) words = anf_mindspore_words_new (module);
  Reader reader = { drawing, module, words, FALSE, owners, names, graphs, cnodes, parameters };

  if (!drawing->screened->is_mindspore || clusters->len == 0)
    return FALSE;
  module->producer = "MindSpore";
  module->omissions = ANF_OMITS_TYPES | ANF_OMITS_PLACEMENT;
  survey (&reader, root, clusters);
  for (guint i = 0; i < clusters->len; i++)
    add_graph (&reader, clusters->pdata[i]);
  for (guint i = 0; i < clusters->len; i++)
    connect_graph (&reader, clusters->pdata[i]);
  anf_drawing_sort_nodes (module);
  for (guint i = 0; i < module->graphs->len; i++)
    finish_graph (&reader, anf_module_graph (module, i));
  return TRUE;
}
