/* What each box and frame says, and so how large it is. */
#include "core/text.h"
#include "dump/text/text.h"
#include "ir/op.h"
#include "viewer/scene/steps.h"

#include <math.h>

/* In cells. The inspector and `irview show` have the whole text. */
#define LONGEST_NAME 28
#define LONGEST_TYPE 36
#define LONGEST_NOTE 52

#define MOST_INPUT_ROWS 6
#define MOST_CHANGE_ROWS 3
#define MOST_ERROR_ROWS 6
#define MOST_ELEMENTS_SHOWN 4
#define NARROWEST_BOX 96
#define PORT_PITCH 34
#define ROW_INSET 3

/* Combining marks count too, which bounds how many can pile up. */
static guint
cells_of (const char *character)
{
  return (guchar) *character < 0x80 || !g_unichar_iswide (g_utf8_get_char (character)) ? 1 : 2;
}

static guint
count_cells (const char *text)
{
  guint count = 0;

  for (; *text != '\0'; text = g_utf8_next_char (text))
    count += cells_of (text);
  return count;
}

/* The end of the longest start of @text that fits in @n_cells. */
static const char *
skip_cells (const char *text, guint n_cells)
{
  for (; *text != '\0' && cells_of (text) <= n_cells; text = g_utf8_next_char (text))
    n_cells -= cells_of (text);
  return text;
}

const char *
anf_scene_keep_text (AnfScene *scene, const char *text, guint most_cells)
{
  g_autofree char *line = g_strdelimit (anf_text_printable (text), "\n", ' ');
  g_autofree char *shortened = NULL;
  guint n_cells = count_cells (line), n_head = most_cells / 3;

  if (n_cells <= most_cells)
    return g_string_chunk_insert (scene->strings, line);
  shortened = g_strdup_printf ("%.*s…%s", (int) (skip_cells (line, n_head) - line), line,
                               skip_cells (line, n_cells - (most_cells - n_head - 2)));
  return g_string_chunk_insert (scene->strings, shortened);
}

double
anf_scene_text_width (const char *text)
{
  return count_cells (text) * ANF_CELL_WIDTH;
}

double
anf_scene_number_width (guint input)
{
  double width = 2 * ANF_NUMBER_RADIUS;

  for (; input >= 10; input /= 10)
    width += ANF_CELL_WIDTH * 0.75;
  return width;
}

double
anf_scene_port_offset (const AnfSceneBox *box, guint port)
{
  double place = port < box->n_own_ports ? port : (double) port - box->n_ports;

  return (place - (box->n_own_ports - 1.0) / 2) * PORT_PITCH;
}

AnfRect
anf_scene_row_rect (const AnfSceneBox *box, guint i)
{
  double top = box->rect.y + (box->n_ports > 0 ? ROW_INSET : 0);

  if (i == 0)
    return (AnfRect){ box->rect.x, top, box->rect.width, ANF_TITLE_HEIGHT };
  return (AnfRect){ box->rect.x, top + ANF_TITLE_HEIGHT + ROW_INSET + (i - 1) * ANF_ROW_HEIGHT,
                    box->rect.width, ANF_ROW_HEIGHT };
}

static double
row_width (const AnfSceneRow *row)
{
  double width = 2 * ANF_PADDING + anf_scene_text_width (row->text);

  if (row->input != ANF_NO_INPUT)
    width += anf_scene_number_width (row->input) + ANF_CELL_WIDTH;
  if (*row->detail != '\0')
    width += 2 * ANF_CELL_WIDTH + anf_scene_text_width (row->detail);
  return ceil (width);
}

typedef struct
{
  AnfScene *scene;
  GString *text; /* of the row being written */
  GString *detail;
} Labeler;

static AnfSceneRow
finish_row (Labeler *labeler, AnfRowKind kind, guint input, guint most_cells)
{
  AnfSceneRow row = {
    .kind = kind,
    .input = input,
    .text = anf_scene_keep_text (labeler->scene, labeler->text->str, most_cells),
    .detail = anf_scene_keep_text (labeler->scene, labeler->detail->str, LONGEST_TYPE),
  };

  g_string_truncate (labeler->text, 0);
  g_string_truncate (labeler->detail, 0);
  return row;
}

static void
add_input_row (Labeler *labeler, const AnfNode *value, guint input)
{
  AnfSceneRow row = finish_row (labeler, ANF_ROW_PLAIN, input, LONGEST_NAME);

  row.value = value;
  g_array_append_val (labeler->scene->rows, row);
}

static void
add_row (Labeler *labeler, AnfRowKind kind)
{
  AnfSceneRow row = finish_row (labeler, kind, ANF_NO_INPUT, LONGEST_NOTE);

  g_array_append_val (labeler->scene->rows, row);
}

/* A CNode's title is its input 0. A name that only repeats the op is left out. */
static void
add_title (Labeler *labeler, const AnfNode *node)
{
  gboolean is_cnode = node->kind == ANF_NODE_CNODE;

  if (is_cnode)
    anf_node_append_reference (anf_node_input (node, 0), labeler->text);
  else if (node->name != NULL)
    g_string_append (labeler->text, node->name);
  anf_node_append_reference (node, labeler->text->len > 0 ? labeler->detail : labeler->text);
  if (is_cnode && node->name != NULL && g_ascii_strcasecmp (node->name, labeler->text->str) != 0)
    g_string_append_printf (labeler->detail, " %s",
                            anf_scene_keep_text (labeler->scene, node->name, LONGEST_NAME));
  add_input_row (labeler, NULL, is_cnode ? 0 : ANF_NO_INPUT);
}

static void
describe_input (Labeler *labeler, const AnfNode *value)
{
  const AnfTensor *tensor = anf_node_constant (value);

  if (tensor != NULL && value->file == NULL && tensor->n_elements <= MOST_ELEMENTS_SHOWN)
    anf_text_append_value (value, labeler->text);
  else if (value->kind == ANF_NODE_CONSTANT && value->name != NULL)
    g_string_append (labeler->text, value->name);
  else
    anf_node_append_reference (value, labeler->text);
  if (value->type != NULL)
    anf_type_append (value->type, labeler->detail);
}

/* The arguments that no wire brings: constants, graphs, and values outside the drawing. */
static void
add_tucked_inputs (Labeler *labeler, const AnfSceneBox *box)
{
  guint n_tucked = 0;

  for (guint i = 1; i < box->node->n_inputs; i++)
    {
      const AnfNode *value = anf_node_input (box->node, i);

      if (value->kind == ANF_NODE_NONE
          || anf_scene_wired_source (labeler->scene, box, value) != NULL
          || ++n_tucked > MOST_INPUT_ROWS)
        continue;
      describe_input (labeler, value);
      add_input_row (labeler, value, i);
    }
  if (n_tucked <= MOST_INPUT_ROWS)
    return;
  g_string_printf (labeler->text, "and %u more", n_tucked - MOST_INPUT_ROWS);
  add_row (labeler, ANF_ROW_QUIET);
}

/* Attributes that are words, such as a fused activation, say what a node does. Numbers are details.
 */
static void
add_word_attributes (Labeler *labeler, const AnfNode *node)
{
  for (guint i = 0; i < anf_attrs_length (node->attrs); i++)
    if (node->attrs->items[i].kind == ANF_ATTR_STRING)
      g_string_append_printf (labeler->text, "%s%s: %s", labeler->text->len > 0 ? ", " : "",
                              node->attrs->items[i].name, node->attrs->items[i].string);
  if (labeler->text->len > 0)
    add_row (labeler, ANF_ROW_QUIET);
}

static void
add_result (Labeler *labeler, const AnfNode *node)
{
  if (node->type == NULL && node->kind == ANF_NODE_CNODE)
    return;
  anf_type_append (node->type, labeler->text);
  if (node->kind == ANF_NODE_PARAMETER)
    g_string_printf (labeler->detail, "param %u", node->position);
  else if (node->kind == ANF_NODE_CONSTANT)
    g_string_append (labeler->detail, "unused const");
  else if (node->placement.storage == ANF_STORAGE_ARENA)
    g_string_printf (labeler->detail, "offset %" G_GINT64_FORMAT, node->placement.offset);
  else if (node->placement.storage != ANF_STORAGE_UNPLANNED)
    g_string_append (labeler->detail, anf_storage_name (node->placement.storage));
  add_row (labeler, ANF_ROW_PLAIN);
}

static void
add_hidden_users (Labeler *labeler, const AnfNode *node)
{
  guint n_hidden = 0;

  anf_node_foreach_use (node, use)
    n_hidden += anf_scene_find (labeler->scene, use->user) == NULL;
  if (n_hidden == 0)
    return;
  g_string_printf (labeler->text, "%u use%s not shown", n_hidden, anf_plural (n_hidden));
  add_row (labeler, ANF_ROW_QUIET);
}

static void
add_changes (Labeler *labeler, const AnfSceneBox *box)
{
  g_auto (GStrv) lines = box->change == ANF_CHANGE_CHANGED
                             ? anf_diff_describe (labeler->scene->diff, box->node)
                             : NULL;

  for (guint i = 0; lines != NULL && lines[i] != NULL && i < MOST_CHANGE_ROWS; i++)
    {
      g_string_append (labeler->text, lines[i]);
      if (i + 1 == MOST_CHANGE_ROWS && lines[i + 1] != NULL)
        g_string_printf (labeler->text, "and %u more changes", g_strv_length (lines) - i);
      add_row (labeler, ANF_ROW_CHANGE);
    }
  if (box->merge == NULL)
    return;
  g_string_printf (labeler->text, "became %%%s", box->merge->into->id);
  if (box->merge->event != NULL)
    g_string_append (labeler->detail, box->merge->event->rule);
  add_row (labeler, ANF_ROW_CHANGE);
}

/* The first line of the message, wrapped at spaces. */
static void
add_failure (Labeler *labeler, const char *failure)
{
  g_autofree char *message =
      anf_text_printable (failure != NULL && *failure != '\0' ? failure : "failed here");
  const char *rest = message;

  message[strcspn (message, "\n")] = '\0';
  for (guint i = 0; i < MOST_ERROR_ROWS && *rest != '\0'; i++)
    {
      const char *end =
          i + 1 < MOST_ERROR_ROWS ? skip_cells (rest, LONGEST_NOTE) : strchr (rest, '\0');
      const char *space = *end != '\0' ? memrchr (rest, ' ', end - rest) : NULL;

      g_string_append_len (labeler->text, rest, (space != NULL ? space : end) - rest);
      add_row (labeler, ANF_ROW_ERROR);
      rest = space != NULL ? space + 1 : end;
    }
}

static void
label_box (Labeler *labeler, AnfSceneBox *box)
{
  AnfScene *scene = labeler->scene;
  AnfRect last;

  box->first_row = scene->rows->len;
  add_title (labeler, box->node);
  add_tucked_inputs (labeler, box);
  add_word_attributes (labeler, box->node);
  add_result (labeler, box->node);
  add_hidden_users (labeler, box->node);
  add_changes (labeler, box);
  if (box->node == scene->module->failed_node)
    add_failure (labeler, scene->module->failure);
  box->n_rows = scene->rows->len - box->first_row;

  box->rect.width = MAX (NARROWEST_BOX, (2 * box->n_ports - box->n_own_ports + 1) * PORT_PITCH);
  for (guint i = 0; i < box->n_rows; i++)
    box->rect.width = MAX (box->rect.width, row_width (anf_scene_row (scene, box, i)));
  last = anf_scene_row_rect (box, box->n_rows - 1);
  box->rect.height = last.y + last.height + (box->n_rows > 1 ? ROW_INSET : 0);
}

static void
label_frame (Labeler *labeler, AnfSceneFrame *frame)
{
  const AnfGraph *graph = frame->graph;
  g_autofree char *arena = graph->arena_bytes >= 0
                               ? g_format_size_full (graph->arena_bytes, G_FORMAT_SIZE_IEC_UNITS)
                               : NULL;

  anf_node_append_reference (graph->node, labeler->text);
  if (frame->change != ANF_CHANGE_NONE)
    g_string_append (labeler->detail, frame->change == ANF_CHANGE_ADDED ? "added" : "removed");
  else if (graph == graph->module->entry)
    g_string_append (labeler->detail, "entry");
  if (arena != NULL)
    g_string_append_printf (labeler->detail, "%sarena %s", labeler->detail->len > 0 ? ", " : "",
                            arena);
  frame->title = finish_row (labeler, ANF_ROW_PLAIN, ANF_NO_INPUT, LONGEST_NOTE);
  frame->rect.width = row_width (&frame->title);
}

void
anf_scene_label (AnfScene *scene)
{
  g_autoptr (GString) text = g_string_new (NULL);
  g_autoptr (GString) detail = g_string_new (NULL);
  Labeler labeler = { scene, text, detail };

  for (guint i = 0; i < scene->boxes->len; i++)
    label_box (&labeler, anf_scene_box (scene, i));
  for (guint i = 0; i < scene->frames->len; i++)
    label_frame (&labeler, anf_scene_frame (scene, i));
}
