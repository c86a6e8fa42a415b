/* How large each box is, and where its rows and ports lie. All lengths are whole, to stay sharp. */
#include "viewer/scene/draft.h"
#include "viewer/scene/metrics.h"
#include "viewer/scene/wording.h"

#include <math.h>

#define NARROWEST_BOX 64.0
#define WIDEST_SHARED_ROW 64.0
#define ROW_INSET 2.0
#define PORT_PITCH 26.0

/* The ANF style. */
#define PORT_HEIGHT 16.0
#define SHAPE_HEIGHT 18.0
#define SHAPE_GAP 6.0
#define SHAPE_ARROW 14.0

static double
text_width (const char *text, double size)
{
  return ceil (anf_wording_width (text) * size);
}

double
anf_scene_number_width (guint input)
{
  double width = 12;

  if (input == ANF_NO_INPUT)
    return 0;
  for (; input >= 10; input /= 10)
    width += 6;
  return width;
}

AnfRect
anf_scene_title_rect (const AnfSceneGroup *group)
{
  AnfRect rect = group->rect;

  if (group == group->frame->group)
    return (AnfRect){ rect.x, rect.y, rect.width, ANF_FRAME_TITLE_HEIGHT };
  return (AnfRect){ rect.x, rect.y + 1,
                    ANF_HANDLE_WIDTH + text_width (group->label, ANF_SMALL_SIZE) + ANF_PADDING,
                    ANF_SCOPE_TITLE_HEIGHT + 2 };
}

static AnfSceneRow *
rows_of (const AnfScene *scene, const AnfSceneBox *box)
{
  return &g_array_index (scene->rows, AnfSceneRow, box->first_row);
}

/* Without its padding. */
static double
row_width (const AnfSceneBox *box, const AnfSceneRow *row)
{
  double size = row->kind != ANF_ROW_TITLE ? ANF_SMALL_SIZE
                : box->folded != NULL      ? ANF_TITLE_SIZE * ANF_BOLD_WIDENING
                                           : ANF_TITLE_SIZE;
  double width = anf_scene_number_width (row->input) + text_width (row->text, size);

  if (*row->detail != '\0')
    width += ANF_GAP + text_width (row->detail, ANF_SMALL_SIZE);
  if (row->kind == ANF_ROW_FUSED || (row->kind == ANF_ROW_TITLE && box->folded != NULL))
    width += ANF_HANDLE_WIDTH - ANF_PADDING;
  return width;
}

static gboolean
is_line (const AnfScene *scene, const AnfSceneRow *row)
{
  return row->kind != ANF_ROW_PORT && !anf_scene_row_is_shape (scene, row);
}

/* Short constants share a line, and so do counts of changes. */
static gboolean
shares_line (const AnfSceneRow *before, const AnfSceneRow *row)
{
  gboolean are_counts =
      before->kind >= ANF_ROW_ADDED && row->kind <= ANF_ROW_CHANGED && before->kind < row->kind;

  return (are_counts || (before->kind == ANF_ROW_CONSTANT && row->kind == ANF_ROW_CONSTANT))
         && *before->detail == '\0' && *row->detail == '\0'
         && MAX (before->rect.width, row->rect.width) <= WIDEST_SHARED_ROW;
}

static double
measure_lines (const AnfScene *scene, const AnfSceneBox *box)
{
  AnfSceneRow *rows = rows_of (scene, box);
  double widest = 0;

  for (guint i = 0; i < box->n_rows; i++)
    if (is_line (scene, &rows[i]))
      {
        rows[i].rect.width = row_width (box, &rows[i]);
        widest = MAX (widest, rows[i].rect.width);
      }
  return widest + 2 * ANF_PADDING;
}

/* Stacks the lines from @y on, in a card of @width. Returns where they end. */
static double
place_lines (const AnfScene *scene, const AnfSceneBox *box, double y, double width)
{
  AnfSceneRow *rows = rows_of (scene, box), *before = NULL;

  rows[0].rect = (AnfRect){ ANF_PADDING, y, width - 2 * ANF_PADDING, ANF_TITLE_HEIGHT };
  y += ANF_TITLE_HEIGHT;
  for (AnfSceneRow *row = rows + 1; row < rows + box->n_rows; row++)
    {
      if (!is_line (scene, row))
        continue;
      row->rect.x = before != NULL ? before->rect.x + before->rect.width + ANF_GAP : 0;
      row->rect.height = ANF_ROW_HEIGHT;
      if (before != NULL && shares_line (before, row)
          && row->rect.x + row->rect.width + ANF_PADDING <= width)
        row->rect.y = before->rect.y;
      else
        {
          row->rect.x = ANF_PADDING;
          row->rect.y = before != NULL ? before->rect.y + ANF_ROW_HEIGHT : y + ROW_INSET;
        }
      if (*row->detail != '\0')
        row->rect.width = width - 2 * ANF_PADDING;
      before = row;
    }
  return before != NULL ? before->rect.y + ANF_ROW_HEIGHT + ROW_INSET + 1 : y;
}

/* The links of one input share a port. The box's own are centred, and former ones lie to their
 * left. Returns the width that they need, and leaves each link's offset from the middle. */
static double
spread_ports (const AnfSceneBox *box)
{
  int n_own = 0, n_former = 0;

  if (box->folded != NULL)
    return 0;
  for (guint i = 0; i < box->n_links; i++)
    {
      AnfSceneLink *link = anf_scene_link_into (box, i);

      if (i > 0 && link[-1].input == link->input && link[-1].is_former == link->is_former)
        link->port = link[-1].port;
      else
        link->port = link->is_former ? -++n_former : n_own++;
    }
  for (guint i = 0; i < box->n_links; i++)
    {
      AnfSceneLink *link = anf_scene_link_into (box, i);

      if (link->is_former)
        link->port = -1 - n_former - link->port;
      link->port = (link->port - (n_own - 1) / 2.0) * PORT_PITCH;
    }
  return (n_own + 2 * n_former) * PORT_PITCH + ANF_PADDING;
}

static double
round_up_to_even (double length)
{
  return 2 * ceil (length / 2);
}

static void
measure_card (const AnfScene *scene, AnfSceneBox *box)
{
  double stack = box->folded != NULL ? ANF_STACK_OFFSET : 0;
  double text = measure_lines (scene, box), ports = spread_ports (box);
  double tips = scene->style == ANF_STYLE_ANF && box->folded == NULL ? ANF_PADDING : 0;

  box->rect.width = round_up_to_even (MAX (MAX (text + 2 * tips, ports), NARROWEST_BOX));
  box->rect.height = place_lines (scene, box, 0, box->rect.width - 2 * tips) + stack;
  for (guint i = 0; i < box->n_rows; i++)
    rows_of (scene, box)[i].rect.x += tips;
  for (guint i = 0; i < box->n_links; i++)
    anf_scene_link_into (box, i)->port += box->rect.width / 2;
}

/* Sizes each shape, and its port to hold it. Returns the height of the tallest. */
static double
measure_shapes (const AnfScene *scene, const AnfSceneBox *box, AnfSceneRow *ports)
{
  double tallest = 0;

  for (guint i = 0; i < box->node->n_inputs; i++)
    ports[i].rect.width =
        MAX (text_width (ports[i].text, ANF_SMALL_SIZE) + ANF_PADDING, PORT_PITCH);
  for (AnfSceneRow *row = rows_of (scene, box); row < ports; row++)
    if (anf_scene_row_is_shape (scene, row))
      {
        row->rect.width =
            MAX (text_width (row->text, ANF_SMALL_SIZE), text_width (row->detail, ANF_SMALL_SIZE))
            + (row->kind == ANF_ROW_WEIGHT ? 3 : 2) * ANF_PADDING;
        row->rect.height = SHAPE_HEIGHT + (*row->detail != '\0' ? ANF_SMALL_SIZE + 2 : 0);
        ports[row->input].rect.width =
            MAX (ports[row->input].rect.width, row->rect.width + SHAPE_GAP);
        tallest = MAX (tallest, row->rect.height);
      }
  return tallest;
}

/* A row of numbered ports, with the shapes above and the lines below. */
static void
measure_table (const AnfScene *scene, AnfSceneBox *box)
{
  AnfSceneRow *ports = rows_of (scene, box);
  guint n_ports = box->node->n_inputs;
  double tallest, needed = 0, x = 0;

  while (ports->kind != ANF_ROW_PORT)
    ports++;
  tallest = measure_shapes (scene, box, ports);
  for (guint i = 0; i < n_ports; i++)
    needed += ports[i].rect.width;
  box->rect.width = round_up_to_even (MAX (needed, measure_lines (scene, box)));
  box->body_y = tallest > 0 ? SHAPE_GAP + tallest + SHAPE_ARROW : 0;
  box->rect.height = place_lines (scene, box, box->body_y + PORT_HEIGHT, box->rect.width);
  for (guint i = 0; i < n_ports; i++)
    {
      double end = x + ports[i].rect.width + (box->rect.width - needed) / n_ports;

      ports[i].rect = (AnfRect){ round (x), box->body_y, round (end) - round (x), PORT_HEIGHT };
      x = end;
    }
  for (AnfSceneRow *row = rows_of (scene, box); row < ports; row++)
    if (anf_scene_row_is_shape (scene, row))
      {
        row->rect.x = round (anf_rect_center (ports[row->input].rect).x - row->rect.width / 2);
        row->rect.y = box->body_y - SHAPE_ARROW - row->rect.height;
      }
  for (guint i = 0; i < box->n_links; i++)
    {
      AnfSceneLink *link = anf_scene_link_into (box, i);

      link->port = link->input < n_ports ? round (anf_rect_center (ports[link->input].rect).x)
                                               - (link->is_former ? ANF_PADDING : 0)
                                         : 2;
    }
}

void
anf_scene_measure (AnfScene *scene)
{
  for (guint i = 0; i < scene->boxes->len; i++)
    {
      AnfSceneBox *box = anf_scene_box (scene, i);

      if (scene->style == ANF_STYLE_ANF && box->folded == NULL && box->node->kind == ANF_NODE_CNODE)
        measure_table (scene, box);
      else
        measure_card (scene, box);
      if (box->caption != NULL)
        box->caption_rect =
            (AnfRect){ 0, 0, text_width (box->caption, ANF_SMALL_SIZE) + 4, ANF_ROW_HEIGHT };
    }
  for (guint i = 0; i < scene->frames->len; i++)
    {
      AnfSceneFrame *frame = anf_scene_frame (scene, i);

      frame->rect.width = ANF_HANDLE_WIDTH
                          + text_width (frame->group->label, ANF_TITLE_SIZE * ANF_BOLD_WIDENING)
                          + ANF_GAP + text_width (frame->detail, ANF_SMALL_SIZE) + 2 * ANF_PADDING;
    }
}
