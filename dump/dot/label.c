#include "dump/dot/label.h"

#include "core/text.h"
#include "dump/dot/escape.h"
#include "dump/text/text.h"
#include "ir/quant.h"

#define LINE_CHARS 40
#define SHORT_NAME_BYTES 6
#define ATTRIBUTE_LINES 3
#define FAILURE_CHARS 100
#define FAILURE_LINES 10
#define LIST_ROWS 12
#define LIST_COLUMNS 8
#define NAMED_READERS 3
#define SHOWN_ELEMENTS 8

/* Escaped, this stays under the 16 KB that dot reads as one token. */
#define TOOLTIP_CHARS 2500
#define TOOLTIP_READERS 200

#define TABLE "<table border=\"0\" cellspacing=\"0\" cellpadding=\"2\">"
#define DETAIL "<font point-size=\"9\" color=\"gray30\">"

/* Appends @text, unless it is empty, between @before and @after. Empties @text. */
static void
flush (GString *text, const char *before, const char *after, GString *out)
{
  if (text->len == 0)
    return;
  anf_escape_html (text->str, LINE_CHARS, g_string_append (out, before));
  g_string_append (out, after);
  g_string_truncate (text, 0);
}

/* "%5 name". A long name loses its start, since paths differ at their ends. */
static void
append_title (const AnfNode *node, const char *separator, GString *out)
{
  g_autoptr (GString) text = g_string_new (NULL);

  anf_node_append_reference (node, text);
  flush (text, "<b>", "</b>", out);
  if (!anf_node_is_value (node) || node->name == NULL)
    return;
  anf_text_append_name (text, node->name);
  if (g_utf8_strlen (text->str, -1) > LINE_CHARS)
    {
      g_string_erase (text, 0,
                      g_utf8_offset_to_pointer (text->str + text->len, 1 - LINE_CHARS) - text->str);
      g_string_prepend (text, "…");
    }
  flush (text, separator, "", out);
}

static void
append_type (const AnfNode *node, const char *separator, GString *out)
{
  g_autoptr (GString) text = g_string_new (NULL);

  if (node->type != NULL)
    anf_type_append (node->type, text);
  flush (text, separator, "", out);
}

/* As many to a line as fit. */
static void
append_attributes (const AnfAttrs *attrs, GString *out)
{
  g_autoptr (GString) line = g_string_new (NULL);
  g_autoptr (GString) item = g_string_new (NULL);
  guint n_lines = 1;

  for (guint i = 0; i < anf_attrs_length (attrs); i++)
    {
      g_string_printf (item, "%s=", attrs->items[i].name);
      anf_attr_append_value (&attrs->items[i], item);
      if (attrs->items[i].kind == ANF_ATTR_INTEGERS)
        g_string_replace (item, ", ", ",", 0);
      if (line->len > 0 && line->len + item->len >= LINE_CHARS && n_lines++ < ATTRIBUTE_LINES)
        flush (line, "<br/>" DETAIL, "</font>", out);
      g_string_append_printf (line, "%s%s", line->len > 0 ? " " : "", item->str);
    }
  flush (line, "<br/>" DETAIL, "</font>", out);
}

static void
append_cnode_details (const AnfShape *shape, GString *out)
{
  g_autoptr (GString) text = g_string_new (NULL);

  /* Input 0 says this too, but it stands beside the box before. */
  anf_node_append_reference (anf_node_input (shape->node, 0), text);
  flush (text, "<br/><b>", "</b>", out);
  append_type (shape->node, " ", out);
  append_attributes (shape->node->attrs, out);
  if (shape->node->quant != NULL)
    g_string_append (text, anf_platform_names[shape->node->quant->platform]);
  flush (text, "<br/>" DETAIL, "</font>", out);
  anf_text_append_placement (shape->node, text);
  flush (text, "<br/>" DETAIL, "</font>", out);
  if (anf_shape_has_failed (shape))
    g_string_append (out, "<br/><font color=\"red\"><b>failed</b></font>");
}

static void
append_box (const AnfShape *shape, GString *out)
{
  g_string_append (out, TABLE "<tr>");
  for (guint i = shape->first_input; i < shape->first_input + shape->n_inputs; i++)
    g_string_append_printf (out, "<td port=\"%u\" border=\"1\" bgcolor=\"yellow\">%u%s</td>", i, i,
                            anf_node_input (shape->node, i)->kind == ANF_NODE_NONE ? " none" : "");
  g_string_append_printf (out, "</tr><tr><td colspan=\"%u\" cellpadding=\"4\">", shape->n_inputs);
  append_title (shape->node, " ", out);
  if (shape->kind == ANF_SHAPE_CNODE)
    append_cnode_details (shape, out);
  else
    g_string_append (out, ", continued");
  g_string_append (out, "</td></tr></table>");
}

/* In columns, because the whole row of the drawing is as tall as this. */
static void
append_parameter_list (const AnfGraph *graph, GString *out)
{
  guint count = graph->parameters->len;
  guint n_rows = MAX (MIN (count, LIST_ROWS), (count + LIST_COLUMNS - 1) / LIST_COLUMNS);

  g_string_append_printf (out,
                          TABLE "<tr><td align=\"left\">" DETAIL "%u parameter%s</font></td></tr>",
                          count, anf_plural (count));
  for (guint row = 0; row < n_rows; row++)
    {
      g_string_append (out, "<tr>");
      for (guint i = row; i < count; i += n_rows)
        {
          append_title (anf_graph_parameter (graph, i), " ",
                        g_string_append (out, "<td align=\"left\">"));
          append_type (anf_graph_parameter (graph, i), " : ", out);
          g_string_append (out, i + n_rows < count ? "    </td>" : "</td>");
        }
      g_string_append (out, "</tr>");
    }
  g_string_append (out, "</table>");
}

/* For shapes that crowd into one row above their user. */
static void
append_narrow_title (const AnfNode *node, GString *out)
{
  gboolean is_long = node->name != NULL && strlen (node->name) > SHORT_NAME_BYTES;

  append_title (node, is_long ? "<br/>" : " ", out);
}

static gboolean
has_short_value (const AnfNode *node)
{
  return node->file == NULL && node->value != NULL && node->value->n_elements <= SHOWN_ELEMENTS;
}

static void
append_constant (const AnfNode *node, GString *out)
{
  g_autoptr (GString) value = g_string_new (NULL);

  append_narrow_title (node, out);
  append_type (node, "<br/>", out);
  if (has_short_value (node))
    anf_text_append_value (node, value);
  flush (value, " = ", "", out);
}

static void
append_readers (const GPtrArray *readers, guint max_named, GString *text)
{
  g_string_append (text, "to");
  for (guint i = 0; i < MIN (readers->len, max_named); i++)
    anf_node_append_reference (readers->pdata[i], g_string_append_c (text, ' '));
  if (readers->len > max_named)
    g_string_append_printf (text, " +%u", readers->len - max_named);
}

void
anf_label_shape (const AnfShape *shape, GString *out)
{
  g_autoptr (GString) text = g_string_new (NULL);

  switch (shape->kind)
    {
    case ANF_SHAPE_PARAMETER_LIST:
      append_parameter_list (shape->graph, out);
      break;
    case ANF_SHAPE_CNODE:
    case ANF_SHAPE_CONTINUATION:
      append_box (shape, out);
      break;
    case ANF_SHAPE_PARAMETER:
      append_narrow_title (shape->node, out);
      break;
    case ANF_SHAPE_CONSTANT:
      append_constant (shape->node, out);
      break;
    case ANF_SHAPE_PRIMITIVE:
    case ANF_SHAPE_GRAPH:
      anf_node_append_reference (shape->node, text);
      break;
    case ANF_SHAPE_STUB_FROM:
      anf_node_append_reference (shape->node, g_string_append (text, "from "));
      break;
    case ANF_SHAPE_STUB_TO:
      append_readers (shape->readers, NAMED_READERS, text);
      break;
    }
  flush (text, "", "", out);
}

/* The arrows show the inputs, so those give way if the definition is too long. */
static void
append_cnode (const AnfNode *node, GString *text)
{
  anf_text_append_node (node, text);
  if (text->len <= TOOLTIP_CHARS / 2)
    return;
  anf_node_append_reference (node, g_string_truncate (text, 0));
  if (node->name != NULL)
    {
      anf_text_append_name (g_string_append_c (text, '('), node->name);
      g_string_append_c (text, ')');
    }
  anf_node_append_reference (anf_node_input (node, 0), g_string_append (text, " = "));
  g_string_append (text, "(…)");
  if (anf_attrs_length (node->attrs) > 0)
    anf_attrs_append (node->attrs, g_string_append_c (text, ' '));
  if (node->type != NULL)
    anf_type_append (node->type, g_string_append (text, " : "));
}

static void
append_definition (const AnfNode *node, GString *text)
{
  if (node->kind == ANF_NODE_CNODE)
    {
      append_cnode (node, text);
      return;
    }
  anf_node_append_reference (node, text);
  if (node->name != NULL)
    anf_text_append_name (g_string_append_c (text, ' '), node->name);
  if (node->type != NULL)
    anf_type_append (node->type, g_string_append (text, " : "));
  if (node->file != NULL || has_short_value (node))
    anf_text_append_value (node, g_string_append (text, " = "));
}

static void
append_provenance (const AnfNode *node, GString *text)
{
  for (guint i = 0; i < anf_node_n_sources (node); i++)
    {
      const AnfSource *source = anf_node_source (node, i);

      g_string_append_printf (text, "%s:%u%s%s\n", source->file, source->line,
                              source->text != NULL ? ": " : "",
                              source->text != NULL ? source->text : "");
    }
  if (node->scope != NULL)
    g_string_append_printf (text, "in %s\n", node->scope);
}

/* The source lines and the scope, then the node as the .ir has it. They share the room. */
void
anf_label_tooltip (const AnfShape *shape, GString *out)
{
  g_autoptr (GString) text = g_string_new (NULL);
  const AnfNode *node = shape->node != NULL ? shape->node : shape->graph->node;
  guint max_chars = TOOLTIP_CHARS;

  if (shape->kind == ANF_SHAPE_STUB_TO)
    append_readers (shape->readers, TOOLTIP_READERS, text);
  else if (!anf_node_is_value (node))
    anf_node_append_reference (node, text);
  else
    {
      append_provenance (node, text);
      if (text->len > 0)
        {
          anf_escape_tooltip (g_string_truncate (text, text->len - 1)->str, TOOLTIP_CHARS / 2, out);
          anf_escape_tooltip ("\n", 1, out);
          g_string_truncate (text, 0);
          max_chars /= 2;
        }
      /* A CNode has any number of other shapes, and any number of inputs to spell out. */
      if (node->kind == ANF_NODE_CNODE && shape->kind != ANF_SHAPE_CNODE)
        anf_node_append_reference (node, text);
      else
        append_definition (node, text);
    }
  anf_escape_tooltip (text->str, max_chars, out);
}

void
anf_label_ids (const AnfShape *shape, GString *out)
{
  g_autoptr (GString) text = g_string_new (NULL);
  gboolean is_list = shape->kind == ANF_SHAPE_PARAMETER_LIST, is_cut = FALSE;

  for (guint i = 0; i < (is_list ? shape->graph->parameters->len : 1); i++)
    {
      const AnfNode *node = is_list ? anf_graph_parameter (shape->graph, i) : shape->node;

      if (!anf_node_is_value (node))
        return;
      g_string_append (g_string_append (text, i > 0 ? "\n%" : "%"), node->id);
      is_cut |=
          strlen (node->id) + strlen ("from %") > LINE_CHARS || strchr (node->id, ' ') != NULL;
    }
  if (is_cut)
    anf_escape_tooltip (text->str, G_MAXUINT, out);
}

void
anf_label_frame (const AnfGraph *graph, GString *out)
{
  g_autoptr (GString) text = g_string_new (NULL);

  anf_node_append_reference (graph->node, text);
  flush (text, "<b>", "</b>", out);
  if (graph == graph->module->entry)
    g_string_append (out, " entry");
  if (graph->arena_bytes >= 0)
    g_string_append_printf (out, " arena %" G_GINT64_FORMAT, graph->arena_bytes);
}

/* Breaks lines at spaces where it can. */
static void
append_failure (const char *failure, GString *out)
{
  g_autofree char *printable = anf_text_printable (failure);
  const char *rest = printable;

  for (guint n_lines = 1; *rest != '\0'; n_lines++)
    {
      const char *end = rest, *space = NULL;
      g_autofree char *line = NULL;

      for (guint n_chars = 0; n_chars < FAILURE_CHARS && *end != '\0' && *end != '\n'; n_chars++)
        {
          end = g_utf8_next_char (end);
          space = *end == ' ' ? end : space;
        }
      if (*end != '\0' && *end != '\n' && space != NULL)
        end = space;
      line = g_strndup (rest, end - rest);
      rest = end + (*end == '\n' || *end == ' ');
      anf_escape_html (line, FAILURE_CHARS, g_string_append (out, "<font color=\"red\">"));
      g_string_append (out, n_lines == FAILURE_LINES && *rest != '\0' ? "…" : " ");
      g_string_append (out, "</font><br align=\"left\"/>");
      if (n_lines == FAILURE_LINES)
        break;
    }
}

void
anf_label_module (const AnfModule *module, gboolean is_whole, GString *out)
{
  g_autoptr (GString) text = g_string_new (NULL);
  guint n_cnodes = anf_module_count_cnodes (module);

  if (module->stage != NULL)
    anf_text_append_name (text, module->stage);
  flush (text, "<b>", "</b>: ", out);
  g_string_append_printf (out, "%u graph%s, %u CNode%s%s<br align=\"left\"/>", module->graphs->len,
                          anf_plural (module->graphs->len), n_cnodes, anf_plural (n_cnodes),
                          is_whole ? "" : "; long arrows are cut into stubs");
  if (module->failure != NULL)
    append_failure (module->failure, out);
}

gboolean
anf_shape_has_failed (const AnfShape *shape)
{
  return shape->node != NULL && shape->node == shape->graph->module->failed_node;
}
