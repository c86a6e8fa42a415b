/* Any directed graph: each node is a CNode, whose inputs are the tails of the edges into it. */
#include "dump/dot/readers.h"

#include "dump/dot/unescape.h"
#include "ir/build.h"
#include "ir/foreign.h"
#include "ir/op.h"

#define LONGEST_OP 100

typedef struct
{
  const AnfDrawing *drawing;
  Agraph_t *root;
  AnfGraph *graph;
  AnfNode **nodes;        /* by cgraph's sequence numbers */
  GPtrArray *inputs;      /* the edges into each node in turn */
  GHashTable *primitives; /* by the op's name */
  gboolean has_edge_attributes;
  gboolean has_guessed_charset;
} Reader;

/* Like Graphviz, this takes for Latin-1 what is not in the charset that the graph names. */
static char *
decode (Reader *self, const char *text)
{
  const char *charset;
  char *decoded = NULL;

  if (g_str_is_ascii (text))
    return g_strdup (text);
  charset = anf_drawing_get (self->drawing, self->root, "charset");
  if (g_ascii_strcasecmp (charset, "latin-1") != 0)
    {
      decoded =
          g_convert (text, -1, "UTF-8", *charset != '\0' ? charset : "UTF-8", NULL, NULL, NULL);
      if (decoded == NULL && !self->has_guessed_charset)
        anf_module_warn (self->drawing->module, 0,
                         "some text is not %s, and is read as Latin-1; save the file as UTF-8",
                         *charset != '\0' ? charset : "UTF-8");
      self->has_guessed_charset |= decoded == NULL;
    }
  return decoded != NULL ? decoded : g_convert (text, -1, "UTF-8", "LATIN1", NULL, NULL, NULL);
}

static char *
read_name (Reader *self, void *object)
{
  return decode (self, anf_drawing_name (self->drawing, object));
}

/* Most labels are one line that needs no decoding. */
static gboolean
is_plain (const char *label)
{
  const char *end = label;

  while (g_ascii_isalnum (*end) || *end == '_' || *end == '.' || *end == '/')
    end++;
  return end > label && *end == '\0';
}

/* The lines, fields or cells of @object's label that are not blank. */
static GStrv
read_label (Reader *self, void *object, const char *name)
{
  gboolean is_html;
  const char *raw = anf_drawing_label (self->drawing, object, &is_html);
  g_autofree char *label = NULL, *text = NULL;
  GStrv lines, kept;

  if (is_plain (raw))
    return g_strdupv ((char *[]){ (char *) raw, NULL });
  label = decode (self, raw);
  text = is_html ? anf_unescape_html (label)
                 : anf_unescape_label (
                     label, name,
                     g_str_has_suffix (anf_drawing_get (self->drawing, object, "shape"), "record"));
  lines = kept = g_strsplit_set (text, "\n\t", -1);
  for (char **line = lines; *line != NULL; line++)
    if (*g_strstrip (*line) != '\0')
      *kept++ = *line;
    else
      g_free (*line);
  *kept = NULL;
  return lines;
}

/* Empty if @text does not end in a digit. */
static const char *
last_digits (const char *text)
{
  const char *digits = text + strlen (text);

  while (digits > text && g_ascii_isdigit (digits[-1]))
    digits--;
  return digits;
}

/* The label conv_12 of the node n12 only repeats its number, so its op is conv. */
static char *
name_op (const char *title, const char *name)
{
  const char *number = last_digits (title);

  if (*number != '\0' && number > title + 1 && number[-1] == '_' && !g_str_equal (title, name)
      && g_str_equal (number, last_digits (name)))
    return g_strndup (title, number - 1 - title);
  return g_strdup (title);
}

static AnfNode *
find_primitive (Reader *self, const char *op)
{
  AnfNode *primitive = g_hash_table_lookup (self->primitives, op);

  if (primitive == NULL)
    {
      primitive = anf_module_primitive (self->drawing->module, anf_op_opaque (op));
      g_hash_table_insert (self->primitives, (gpointer) primitive->op->name, primitive);
    }
  return primitive;
}

static void
describe (Reader *self, Agnode_t *box, const char *name, AnfNode *node)
{
  g_auto (GStrv) lines = read_label (self, box, name);
  const char *title = lines[0] != NULL ? lines[0] : *name != '\0' ? name : "?";
  g_autofree char *op = name_op (title, name);
  gboolean is_long = g_utf8_strlen (op, -1) > LONGEST_OP;

  if (is_long)
    *g_utf8_offset_to_pointer (op, LONGEST_OP) = '\0';
  else if (!g_str_equal (op, title))
    anf_node_set_name (node, title);
  if (is_long || (lines[0] != NULL && lines[1] != NULL))
    anf_attrs_set_strings (&node->attrs, "label", g_strv_length (lines),
                           (const char *const *) lines);
  anf_node_set_input (node, 0, find_primitive (self, op));
}

/* The number that ends the port of an edge's head, as in "in2:n", or -1. */
static gint64
port_number (const AnfDrawing *drawing, Agedge_t *edge)
{
  const char *headport = anf_drawing_get (drawing, edge, "headport");
  g_autofree char *port = g_strndup (headport, strcspn (headport, ":"));

  return *last_digits (port) != '\0' ? g_ascii_strtoll (last_digits (port), NULL, 10) : -1;
}

static int
compare_ports (gconstpointer a, gconstpointer b, gpointer drawing)
{
  gint64 first = port_number (drawing, *(Agedge_t *const *) a);
  gint64 second = port_number (drawing, *(Agedge_t *const *) b);

  return (first > second) - (first < second);
}

/* Returns how many. Invisible edges only steer the layout. */
static guint
add_inputs (Reader *self, Agnode_t *box)
{
  const AnfDrawing *drawing = self->drawing;
  GPtrArray *inputs = self->inputs;
  guint first = inputs->len, end = first;
  gboolean are_numbered = TRUE;

  anf_drawing_append_in_edges (box, inputs);
  if (!self->has_edge_attributes)
    return inputs->len - first;
  for (guint i = first; i < inputs->len; i++)
    if (strstr (anf_drawing_get (drawing, inputs->pdata[i], "style"), "invis") == NULL)
      {
        are_numbered = are_numbered && port_number (drawing, inputs->pdata[i]) >= 0;
        inputs->pdata[end++] = inputs->pdata[i];
      }
  g_ptr_array_set_size (inputs, (int) end);
  if (are_numbered && end > first)
    g_qsort_with_data (inputs->pdata + first, (int) (end - first), sizeof (gpointer), compare_ports,
                       (gpointer) drawing);
  return end - first;
}

static void
add_node (Reader *self, Agnode_t *box)
{
  guint n_inputs = add_inputs (self, box);
  g_autofree char *name = read_name (self, box);
  const char *local_id = *name != '\0' ? name : "\"\"";
  g_autofree char *id =
      self->drawing->graphs->len > 1 ? g_strconcat (self->graph->name, ":", local_id, NULL) : NULL;
  AnfNode *node = anf_drawing_add_cnode (
      self->drawing, box, self->graph,
      anf_module_claim_id (self->drawing->module, id != NULL ? id : local_id), n_inputs + 1);

  describe (self, box, name, node);
  self->nodes[AGSEQ (box)] = node;
}

static void
read_edge_labels (Reader *self, AnfNode *node, Agedge_t **edges)
{
  g_autoptr (GPtrArray) labels = g_ptr_array_new_with_free_func (g_free);
  gboolean has_labels = FALSE;

  for (guint i = 0; i < anf_node_n_args (node); i++)
    {
      g_auto (GStrv) lines = read_label (self, edges[i], "");

      g_ptr_array_add (labels, g_strjoinv (" ", lines));
      has_labels |= lines[0] != NULL;
    }
  if (has_labels)
    anf_attrs_set_strings (&node->attrs, "edges", labels->len, (const char *const *) labels->pdata);
}

/* The graph has its nodes in the order that they were added in. */
static void
connect_nodes (Reader *self)
{
  guint first = 0;

  anf_graph_foreach_node (self->graph, node)
    {
      for (guint i = 0; i < anf_node_n_args (node); i++)
        anf_node_set_input (
            node, i + 1, self->nodes[AGSEQ (agtail ((Agedge_t *) self->inputs->pdata[first + i]))]);
      if (self->has_edge_attributes && anf_node_n_args (node) > 0)
        read_edge_labels (self, node, (Agedge_t **) self->inputs->pdata + first);
      first += anf_node_n_args (node);
    }
}

/* What to call @subgraph in a scope, or NULL if it is not a cluster. */
static char *
name_cluster (Reader *self, Agraph_t *subgraph)
{
  g_autofree char *name = read_name (self, subgraph);
  gboolean has_prefix = g_ascii_strncasecmp (name, "cluster", strlen ("cluster")) == 0;
  const char *suffix = has_prefix ? name + strlen ("cluster") : name;
  g_auto (GStrv) lines = NULL;

  if (!has_prefix && !anf_drawing_has (self->drawing, subgraph, "cluster", "true"))
    return NULL;
  lines = read_label (self, subgraph, name);
  /* A subgraph without a label has its parent's. */
  if (lines[0] != NULL
      && !anf_drawing_has (self->drawing, agparent (subgraph), "label",
                           anf_drawing_label (self->drawing, subgraph, NULL)))
    return anf_drawing_cut_name (lines[0]);
  suffix += *suffix == '_';
  return anf_drawing_cut_name (*suffix != '\0' ? suffix : "cluster");
}

/* A node that is in several clusters belongs to the first, and the innermost of those. */
static void
set_scopes (Reader *self, Agraph_t *parent, const char *parent_scope)
{
  g_autoptr (GPtrArray) subgraphs = anf_drawing_list_subgraphs (parent);

  for (guint i = 0; i < subgraphs->len; i++)
    {
      g_autofree char *name = name_cluster (self, subgraphs->pdata[i]);
      g_autofree char *path = g_strjoin ("/", parent_scope != NULL ? parent_scope : name,
                                         parent_scope != NULL ? name : NULL, NULL);
      const char *scope = *path != '\0' ? anf_module_intern (self->drawing->module, path) : NULL;

      set_scopes (self, subgraphs->pdata[i], scope);
      if (name != NULL)
        anf_drawing_foreach_node (subgraphs->pdata[i], box)
          {
            AnfNode *node = self->nodes[AGSEQ (box)];

            if (node->scope == NULL)
              node->scope = scope;
          }
    }
}

static void
read_graph (Reader *self, Agraph_t *root)
{
  g_autofree AnfNode **nodes =
      g_new (AnfNode *, agnnodes (root) > 0 ? AGSEQ (aglstnode (root)) + 1 : 0);
  g_autoptr (GPtrArray) inputs = g_ptr_array_new ();
  g_autofree char *whole_name = NULL, *name = NULL;

  self->root = root;
  self->nodes = nodes;
  self->inputs = inputs;
  self->has_edge_attributes = agnxtattr (root, AGEDGE, NULL) != NULL;
  whole_name = read_name (self, root);
  name = anf_drawing_cut_name (whole_name);
  self->graph = anf_module_add_graph (self->drawing->module, *name != '\0' ? name : "graph");
  anf_drawing_foreach_node (root, box)
    add_node (self, box);
  connect_nodes (self);
  set_scopes (self, root, NULL);
}

void
anf_drawing_read_any (const AnfDrawing *drawing)
{
  g_autoptr (GHashTable) primitives = g_hash_table_new (g_str_hash, g_str_equal);
  Reader reader = { drawing, .primitives = primitives };

  drawing->module->producer = "Graphviz";
  drawing->module->omissions = ANF_OMITS_TYPES | ANF_OMITS_PLACEMENT;
  for (guint i = 0; i < drawing->graphs->len; i++)
    read_graph (&reader, drawing->graphs->pdata[i]);
  anf_drawing_sort_nodes (drawing->module);
}
