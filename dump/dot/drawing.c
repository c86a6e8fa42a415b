#include "dump/dot/drawing.h"

#include "core/error.h"
#include "dump/dot/canvas.h"
#include "ir/build.h"
#include "ir/op.h"

/* A long default is written once, but read for each node or edge. */
#define LONG_VALUE_BYTES 256
#define BUDGET_BYTES(file_bytes) ((32 << 20) + 32 * (gint64) (file_bytes))

#define LONGEST_NAME_BYTES 500
#define LARGE_FILE_BYTES (256 << 10)

/* cgraph gets a line at a time, so that we know which one a message is about. */
typedef struct
{
  const char *next;
  const char *end;
  guint line; /* that cgraph has got last */
  gboolean is_mid_line;
  AnfModule *module;
  GString *message; /* which comes in pieces */
  GError *error;
} Feed;

/* cgraph's callback for messages takes no data. This is under its lock. */
static Feed *current_feed;

static int
feed_line (void *data, char *buffer, int size)
{
  Feed *feed = data;
  gsize length = MIN (feed->end - feed->next, size);
  const char *line_end = memchr (feed->next, '\n', length);

  if (line_end != NULL)
    length = line_end + 1 - feed->next;
  feed->line += length > 0 && !feed->is_mid_line;
  feed->is_mid_line = line_end == NULL;
  memcpy (buffer, feed->next, length);
  feed->next += length;
  return (int) length;
}

static int
take_message (char *piece)
{
  Feed *feed = current_feed;
  g_autoptr (GRegex) preamble = NULL;
  g_autofree char *cause = NULL;

  if (!g_str_has_suffix (g_string_append (feed->message, piece)->str, "\n"))
    return 0;
  if (feed->error == NULL)
    {
      preamble =
          g_regex_new ("^(Error|Warning): | in line \\d+( of input)?|\n", G_REGEX_RAW, 0, NULL);
      cause = g_regex_replace_literal (preamble, feed->message->str, -1, 0, "", 0, NULL);
      if (g_str_has_prefix (feed->message->str, "Error"))
        g_set_error (&feed->error, ANF_ERROR, ANF_ERROR_INVALID,
                     "%s:%u: Graphviz can't read this: %s", feed->module->path, feed->line, cause);
      else
        anf_module_warn (feed->module, feed->line, "%s", cause);
    }
  g_string_truncate (feed->message, 0);
  return 0;
}

static gboolean
read_graphs (AnfDrawing *drawing, GError **error)
{
  static Agiodisc_t io = { .afread = feed_line };
  static Agdisc_t discipline = { .id = &AgIdDisc, .io = &io };
  const GString *text = drawing->screened->text;
  g_autoptr (GString) message = g_string_new (NULL);
  Feed feed = { text->str, text->str + text->len, .module = drawing->module, .message = message };
  agusererrf old_handler = agseterrf (take_message);
  agerrlevel_t old_level = agseterr (AGWARN);

  current_feed = &feed;
  /* Reading until there is no graph also leaves cgraph's scanner empty for the next file. */
  for (Agraph_t *graph; (graph = agread (&feed, &discipline)) != NULL;)
    g_ptr_array_add (drawing->graphs, graph);
  current_feed = NULL;
  agseterr (old_level);
  agseterrf (old_handler);
  agreseterrors ();
  if (feed.error != NULL)
    {
      g_propagate_error (error, feed.error);
      return FALSE;
    }
  return drawing->graphs->len > 0
         || anf_fail (error, ANF_ERROR_INVALID, "%s: Graphviz finds no graph in it",
                      drawing->module->path);
}

static void
close_graph (gpointer graph)
{
  agclose (graph);
}

AnfDrawing *
anf_drawing_parse (const char *text, gsize length, AnfModule *module, GError **error)
{
  AnfScreened *screened = anf_screen_dot (text, length, module, error);
  g_autoptr (AnfDrawing) drawing = NULL;

  if (screened == NULL)
    return NULL;
  anf_cgraph_lock ();
  drawing = g_new (AnfDrawing, 1);
  *drawing = (AnfDrawing){ module, screened, g_ptr_array_new_with_free_func (close_graph),
                           g_new (gint64, 1) };
  *drawing->budget = BUDGET_BYTES (length);
  return read_graphs (drawing, error) ? g_steal_pointer (&drawing) : NULL;
}

static gpointer
close_graphs (gpointer graphs)
{
  anf_cgraph_lock ();
  g_ptr_array_unref (graphs);
  anf_cgraph_unlock ();
  return NULL;
}

/* Closing takes cgraph half as long as reading, and nobody needs to wait for that. */
void
anf_drawing_free (AnfDrawing *drawing)
{
  GThread *closer = NULL;

  anf_cgraph_unlock ();
  if (drawing->screened->text->len > LARGE_FILE_BYTES)
    closer = g_thread_try_new ("close", close_graphs, drawing->graphs, NULL);
  if (closer != NULL)
    g_thread_unref (closer);
  else
    close_graphs (drawing->graphs);
  anf_screened_free (drawing->screened);
  g_free (drawing->budget);
  g_free (drawing);
}

gboolean
anf_drawing_check_budget (const AnfDrawing *drawing, GError **error)
{
  return *drawing->budget >= 0
         || anf_fail (error, ANF_ERROR_UNSUPPORTED,
                      "%s: the defaults for nodes or edges are too long for so many; shorten them",
                      drawing->module->path);
}

char *
anf_drawing_cut_name (const char *name)
{
  gsize length = strnlen (name, LONGEST_NAME_BYTES);

  while (length > 0 && (name[length] & 0xc0) == 0x80)
    length--;
  return g_strndup (name, length);
}

const char *
anf_drawing_name (const AnfDrawing *drawing, void *object)
{
  const char *name = agnameof (object);

  /* Only the names that cgraph makes up still start with '%'. */
  return name == NULL || *name == '%' ? "" : anf_screened_restore (drawing->screened, name, NULL);
}

static const char *
get (const AnfDrawing *drawing, void *object, const char *attribute, gboolean *is_html)
{
  const char *value = agget (object, (char *) attribute);

  value = anf_screened_restore (drawing->screened, value != NULL ? value : "", is_html);
  if (strnlen (value, LONG_VALUE_BYTES) < LONG_VALUE_BYTES)
    return value;
  if (*drawing->budget >= 0)
    *drawing->budget -= (gint64) strlen (value);
  return *drawing->budget >= 0 ? value : "";
}

const char *
anf_drawing_get (const AnfDrawing *drawing, void *object, const char *attribute)
{
  return get (drawing, object, attribute, NULL);
}

const char *
anf_drawing_label (const AnfDrawing *drawing, void *object, gboolean *is_html)
{
  return get (drawing, object, "label", is_html);
}

guint
anf_drawing_line (const AnfDrawing *drawing, void *object)
{
  const char *name = agnameof (object);

  return name != NULL ? anf_screened_line (drawing->screened, name) : 0;
}

static int
compare_places (gconstpointer a, gconstpointer b)
{
  return (int) AGSEQ (*(void *const *) a) - (int) AGSEQ (*(void *const *) b);
}

GPtrArray *
anf_drawing_list_subgraphs (Agraph_t *graph)
{
  GPtrArray *subgraphs = g_ptr_array_new ();

  for (Agraph_t *each = agfstsubg (graph); each != NULL; each = agnxtsubg (each))
    g_ptr_array_add (subgraphs, each);
  g_ptr_array_sort (subgraphs, compare_places);
  return subgraphs;
}

void
anf_drawing_append_in_edges (Agnode_t *node, GPtrArray *edges)
{
  Agraph_t *root = agroot (node);
  guint first = edges->len;

  for (Agedge_t *edge = agfstin (root, node); edge != NULL; edge = agnxtin (root, edge))
    g_ptr_array_add (edges, edge);
  if (edges->len > first + 1)
    qsort (edges->pdata + first, edges->len - first, sizeof (gpointer), compare_places);
}

GPtrArray *
anf_drawing_list_in_edges (Agnode_t *node)
{
  GPtrArray *edges = g_ptr_array_new ();

  anf_drawing_append_in_edges (node, edges);
  return edges;
}

AnfNode *
anf_drawing_add_cnode (const AnfDrawing *drawing, Agnode_t *box, AnfGraph *graph, const char *id,
                       guint n_inputs)
{
  g_autofree AnfNode **args = g_new0 (AnfNode *, n_inputs);
  AnfNode *node = anf_graph_add_cnode (graph, id, graph->module->none, n_inputs - 1, args);

  node->line = anf_drawing_line (drawing, box);
  return node;
}

void
anf_drawing_miss_input (const AnfDrawing *drawing, AnfNode *node, guint i)
{
  if (i == 0)
    anf_node_set_input (node, 0, anf_module_primitive (drawing->module, anf_op_opaque ("?")));
  if (!drawing->module->is_torn)
    anf_module_warn (drawing->module, node->line, "no arrow says what input %u of this node is", i);
}

typedef struct
{
  AnfNode *node;
  guint next_input;
} Visit;

/* Moves @root to the end of its graph, after what it needs that has not been moved yet. */
static void
move_with_inputs (AnfNode *root, guint8 *is_seen, GArray *stack)
{
  g_array_append_vals (stack, &(Visit){ root }, 1);
  is_seen[root->index] = TRUE;
  while (stack->len > 0)
    {
      Visit *top = &g_array_index (stack, Visit, stack->len - 1);
      AnfNode *input;

      if (top->next_input == top->node->n_inputs)
        {
          anf_node_move_before (top->node, NULL);
          g_array_set_size (stack, stack->len - 1);
          continue;
        }
      input = anf_node_input (top->node, top->next_input++);
      if (input->graph == root->graph && input->kind != ANF_NODE_PARAMETER
          && !is_seen[input->index])
        {
          is_seen[input->index] = TRUE;
          g_array_append_vals (stack, &(Visit){ input }, 1);
        }
    }
}

void
anf_drawing_sort_nodes (AnfModule *module)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GArray) stack = g_array_new (FALSE, FALSE, sizeof (Visit));
  g_autofree guint8 *is_seen = g_new0 (guint8, module->n_indexes);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (node->kind != ANF_NODE_PARAMETER && !is_seen[node->index])
        move_with_inputs (node, is_seen, stack);
    }
}
