/* Lays out each frame from top to bottom, then the frames from left to right by their calls. The
 * second is the same layout, transposed. */
#include "core/memory.h"
#include "viewer/layout/diagram.h"
#include "viewer/scene/draft.h"
#include "viewer/scene/metrics.h"
#include "viewer/scene/wording.h"

#include <math.h>

#define FRAME_MARGIN 18.0
#define STUB_CELLS 13
#define STUB_WIDTH 76.0
#define STUB_HEIGHT 16.0

#define MOST_HELPERS 3
#define BOXES_PER_HELPER 2000

static const AnfDiagramStyle node_style = {
  .box_gap = 22,
  .rank_gap = 12,
  .lead = 11,
  .stub_width = STUB_WIDTH,
  .stub_height = STUB_HEIGHT,
  .cluster_padding = 10,
  .cluster_title_height = ANF_SCOPE_TITLE_HEIGHT,
};

static const AnfDiagramStyle frame_style = {
  .box_gap = 24,
  .rank_gap = 40,
  .lead = 12,
  .stub_width = STUB_HEIGHT,
  .stub_height = STUB_WIDTH,
  .aligns_ports = TRUE,
};

/* Where a diagram goes in the scene. */
typedef struct
{
  AnfPoint origin;
  gboolean is_transposed;
} Mount;

static AnfPoint
mount_point (Mount mount, AnfPoint point)
{
  return mount.is_transposed ? (AnfPoint){ mount.origin.x + point.y, mount.origin.y + point.x }
                             : (AnfPoint){ mount.origin.x + point.x, mount.origin.y + point.y };
}

static AnfRect
mount_rect (Mount mount, AnfRect rect)
{
  AnfPoint corner = mount_point (mount, (AnfPoint){ rect.x, rect.y });

  return mount.is_transposed ? (AnfRect){ corner.x, corner.y, rect.height, rect.width }
                             : (AnfRect){ corner.x, corner.y, rect.width, rect.height };
}

static Mount
mount_inside (const AnfSceneFrame *frame)
{
  return (Mount){ { frame->rect.x + round ((frame->rect.width - frame->diagram->width) / 2),
                    frame->rect.y + ANF_FRAME_TITLE_HEIGHT + FRAME_MARGIN } };
}

/* Spares an empty array the copies and page faults of growing to @length. */
static void
reserve (GArray *array, guint length)
{
  g_array_set_size (g_array_set_size (array, length), 0);
  anf_prefer_huge_pages (array->data, (gsize) length * g_array_get_element_size (array));
}

/* The values of the graph as it is now stay straight, and the rest goes beside them. */
static double
link_weight (const AnfSceneLink *link)
{
  if (link->kind == ANF_LINK_TIE || link->kind == ANF_LINK_ORDER)
    return link->kind == ANF_LINK_TIE ? 0.1 : 0.5;
  return link->change == ANF_CHANGE_REMOVED ? 1 : 2;
}

/* The box that showed @node, or what it came from. */
static const AnfSceneBox *
find_earlier (const AnfSceneOptions *options, const AnfNode *node)
{
  const AnfSceneBox *box;

  if (options->earlier == NULL || node == NULL)
    return NULL;
  box = anf_scene_find (options->earlier, node);
  if (box == NULL && options->link != NULL
      && (node->graph->module == options->link->before
          || node->graph->module == options->link->after))
    box = anf_scene_find (options->earlier, anf_diff_follow (options->link, node));
  return box;
}

static void
add_box (AnfDiagram *diagram, const AnfSceneBox *box, const AnfSceneOptions *options)
{
  const AnfSceneBox *earlier = find_earlier (options, box->node);
  guint number = anf_diagram_add_box (diagram, box->rect.width, box->rect.height);

  anf_diagram_set_cluster (diagram, number, box->around->cluster);
  if (box->caption != NULL)
    anf_diagram_set_caption (diagram, number, box->caption_rect.width, box->caption_rect.height);
  if (earlier != NULL && earlier->frame->diagram != NULL)
    anf_diagram_set_hint (diagram, number,
                          (AnfDiagramHint){ earlier->frame->diagram, earlier->number,
                                            mount_inside (earlier->frame).origin.x });
}

static AnfDiagram *
diagram_of_frame (const AnfSceneFrame *frame, const AnfSceneOptions *options)
{
  AnfDiagram *diagram = anf_diagram_new (&node_style);

  diagram->style.moves_ports = options->style != ANF_STYLE_ANF;
  reserve (diagram->boxes, frame->boxes->len);
  reserve (diagram->edges, frame->links->len);
  frame->group->cluster = ANF_NO_CLUSTER;
  for (guint i = 0; i < frame->groups->len; i++)
    {
      AnfSceneGroup *group = frame->groups->pdata[i];

      group->cluster = anf_diagram_add_cluster (diagram, group->parent->cluster,
                                                anf_scene_title_rect (group).width);
      anf_diagram_cluster (diagram, group->cluster)->is_dropped =
          options->earlier != NULL
          && g_hash_table_contains (options->earlier->dropped, &group->key);
    }
  for (guint i = 0; i < frame->boxes->len; i++)
    add_box (diagram, frame->boxes->pdata[i], options);
  for (guint i = 0; i < frame->links->len; i++)
    {
      const AnfSceneLink *link = &g_array_index (frame->links, AnfSceneLink, i);

      anf_diagram_add_edge (diagram, (AnfDiagramEdge){ link->from->number, link->to->number,
                                                       link->from->rect.width / 2, link->port,
                                                       link_weight (link) });
    }
  return diagram;
}

/* The row that names the callee, or else the title. */
static const AnfSceneRow *
calling_row (const AnfScene *scene, const AnfSceneLink *call)
{
  /* Rows of inputs come early and in order, so the input's number bounds the search. */
  guint i = MIN (call->from->n_rows - 1, call->input + 5);
  const AnfSceneRow *rows = anf_scene_row (scene, call->from, 0);

  while (i > 0 && (rows[i].input != call->input || rows[i].kind != ANF_ROW_GRAPH))
    i--;
  return &rows[i];
}

/* How far below the caller's top a call leaves it. From a shape, it passes over the others. */
static double
leaving_y (const AnfScene *scene, const AnfSceneLink *call)
{
  const AnfSceneRow *row = calling_row (scene, call);

  return anf_scene_row_is_shape (scene, row) ? -4 + 4 * (call->input % 2 == 1)
                                             : anf_rect_center (row->rect).y;
}

/* Keeps the calls of a branch or a loop apart, where they go round other boxes. */
static double
call_spacing (const AnfScene *scene, const AnfSceneLink *call)
{
  const AnfSceneRow *row = calling_row (scene, call);

  return row->kind == ANF_ROW_GRAPH && row[-1].kind == ANF_ROW_GRAPH ? 4 : 0;
}

/* A call leaves its frame level with that or, if other boxes are in the way, under them. */
static double
exit_y (const AnfScene *scene, const AnfSceneLink *call)
{
  const AnfDiagramBox *caller = anf_diagram_box (call->from->frame->diagram, call->from->number);

  if (!caller->ends_rank)
    return caller->gap_y + call_spacing (scene, call)
           + leaving_y (scene, call) / caller->rect.height; /* keeps the callees in order */
  return caller->rect.y + leaving_y (scene, call);
}

static void
add_frame (AnfDiagram *diagram, const AnfSceneFrame *frame, const AnfSceneOptions *options)
{
  const AnfSceneBox *earlier = find_earlier (options, frame->group->node);
  AnfRect size =
      frame->diagram == NULL
          ? ((const AnfSceneBox *) frame->boxes->pdata[0])->rect
          : (AnfRect){ 0, 0, MAX (frame->rect.width, frame->diagram->width + 2 * FRAME_MARGIN),
                       ANF_FRAME_TITLE_HEIGHT + frame->diagram->height + 2 * FRAME_MARGIN };
  guint number = anf_diagram_add_box (diagram, ceil (size.height), ceil (size.width));

  if (earlier != NULL)
    anf_diagram_set_hint (diagram, number,
                          (AnfDiagramHint){ options->earlier->diagram, earlier->frame->number });
}

static AnfDiagram *
diagram_of_calls (const AnfScene *scene, const AnfSceneOptions *options)
{
  AnfDiagram *diagram = anf_diagram_new (&frame_style);

  for (guint i = 0; i < scene->frames->len; i++)
    add_frame (diagram, anf_scene_frame (scene, i), options);
  for (guint i = 0; i < scene->calls->len; i++)
    {
      const AnfSceneLink *link = &g_array_index (scene->calls, AnfSceneLink, i);
      double port = ANF_FRAME_TITLE_HEIGHT + FRAME_MARGIN + exit_y (scene, link);

      anf_diagram_add_edge (diagram,
                            (AnfDiagramEdge){ link->from->frame->number, link->callee->number, port,
                                              ANF_TITLE_HEIGHT / 2, link_weight (link) });
    }
  return diagram;
}

/* Lengthens the latest wire by a straight line. */
static void
extend_wire (AnfScene *scene, AnfPoint end)
{
  const AnfPoint line[] = { g_array_index (scene->points, AnfPoint, scene->points->len - 1), end,
                            end };

  g_array_append_vals (scene->points, line, G_N_ELEMENTS (line));
  g_array_index (scene->wires, AnfSceneWire, scene->wires->len - 1).n_points += G_N_ELEMENTS (line);
}

static void
add_wire (AnfScene *scene, const AnfSceneLink *link, gboolean arrives, Mount mount,
          const AnfPoint *points, guint n_points)
{
  AnfSceneWire wire = { link, scene->points->len, n_points, arrives };

  g_array_set_size (scene->points, wire.first_point + n_points);
  for (guint i = 0; i < n_points; i++)
    g_array_index (scene->points, AnfPoint, wire.first_point + i) = mount_point (mount, points[i]);
  g_array_append_val (scene->wires, wire);
}

static void
add_stub (AnfScene *scene, const AnfSceneLink *link, const AnfDiagramStub *place, Mount mount,
          GString *text)
{
  AnfSceneStub stub = { mount_rect (mount, place->rect), link,
                        place->arrives ? link->from_node : link->to_node };

  g_string_assign (text, place->arrives ? "from " : "to ");
  if (link->callee != NULL && !place->arrives)
    g_string_append (text, link->callee->group->label);
  else
    anf_wording_append_reference (stub.far_end, text);
  if (place->n_edges > 1)
    g_string_append_printf (text, " +%u", place->n_edges - 1);
  stub.text = anf_scene_keep_text (scene, text->str, STUB_CELLS);
  g_array_append_val (scene->stubs, stub);
}

/* @links are the diagram's edges. */
static void
mount_links (AnfScene *scene, const AnfDiagram *diagram, GArray *links, Mount mount)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < diagram->routes->len; i++)
    {
      const AnfDiagramRoute *route = &g_array_index (diagram->routes, AnfDiagramRoute, i);
      AnfSceneLink *link = &g_array_index (links, AnfSceneLink, route->edge);

      link->is_cut = route->is_cut;
      link->port = anf_diagram_edge (diagram, route->edge)->to_port;
      add_wire (scene, link, route->arrives, mount,
                &g_array_index (diagram->points, AnfPoint, route->first_point), route->n_points);
      if (route->arrives && link->to != NULL && link->to->body_y > 0)
        extend_wire (scene, (AnfPoint){ link->to->rect.x + link->port,
                                        link->to->rect.y + link->to->body_y });
    }
  for (guint i = 0; i < diagram->stubs->len; i++)
    {
      const AnfDiagramStub *stub = &g_array_index (diagram->stubs, AnfDiagramStub, i);

      add_stub (scene, &g_array_index (links, AnfSceneLink, stub->edge), stub, mount, text);
    }
}

/* The piece of a call between the calling node and the side of its frame. */
static void
add_call_exit (AnfScene *scene, const AnfSceneLink *link)
{
  const AnfSceneBox *box = link->from;
  const AnfSceneRow *row = calling_row (scene, link);
  AnfRect shape = anf_scene_row_rect (box, row), frame = box->frame->rect;
  double y = mount_inside (box->frame).origin.y + exit_y (scene, link);
  AnfPoint side = { box->rect.x + box->rect.width, box->rect.y + leaving_y (scene, link) };
  AnfPoint start =
      anf_scene_row_is_shape (scene, row) ? (AnfPoint){ anf_rect_center (shape).x, shape.y } : side;

  add_wire (scene, link, FALSE, (Mount){ { 0 } }, &start, 1);
  if (start.y != side.y)
    extend_wire (scene, (AnfPoint){ start.x, side.y });
  if (!anf_diagram_box (box->frame->diagram, box->number)->ends_rank)
    {
      extend_wire (scene, (AnfPoint){ side.x + 9 - call_spacing (scene, link), side.y });
      extend_wire (scene, (AnfPoint){ side.x + 9 - call_spacing (scene, link), y });
    }
  extend_wire (scene, (AnfPoint){ frame.x + frame.width, y });
}

static gboolean
has_frame (const AnfSceneGroup *group)
{
  return group == group->frame->group
         || anf_diagram_cluster (group->frame->diagram, group->cluster)->rect.width > 0;
}

static void
cover (AnfSceneGroup *group, AnfRect rect)
{
  group->rect = group->rect.width > 0 ? anf_rect_union (group->rect, rect) : rect;
}

/* It can still be folded from one of its boxes, and needs a place to do so in. */
static void
cover_if_frameless (AnfSceneGroup *group, AnfRect rect)
{
  if (!has_frame (group))
    cover (group, rect);
}

static void
mount_contents (AnfScene *scene, AnfSceneFrame *frame)
{
  Mount mount = mount_inside (frame);

  for (guint i = 0; i < frame->groups->len; i++)
    {
      AnfSceneGroup *group = frame->groups->pdata[i];

      group->rect = mount_rect (mount, anf_diagram_cluster (frame->diagram, i)->rect);
      if (anf_diagram_cluster (frame->diagram, i)->is_dropped)
        g_hash_table_add (scene->dropped, &group->key);
    }
  for (guint i = 0; i < frame->boxes->len; i++)
    {
      AnfSceneBox *box = frame->boxes->pdata[i];
      const AnfDiagramBox *place = anf_diagram_box (frame->diagram, i);

      box->rect = mount_rect (mount, place->rect);
      box->caption_rect = mount_rect (mount, place->caption);
      box->rank = place->rank;
      cover_if_frameless (box->around, box->rect);
    }
  for (guint i = frame->groups->len; i-- > 0;)
    {
      AnfSceneGroup *group = frame->groups->pdata[i];

      cover_if_frameless (group->parent, group->rect);
    }
  mount_links (scene, frame->diagram, frame->links, mount);
}

static void
keep_framed_groups (GPtrArray *groups)
{
  guint n_kept = 0;

  for (guint i = 0; i < groups->len; i++)
    if (has_frame (groups->pdata[i]))
      groups->pdata[n_kept++] = groups->pdata[i];
  g_ptr_array_set_size (groups, (int) n_kept);
}

static void
mount_frame (AnfScene *scene, AnfSceneFrame *frame, AnfRect rect)
{
  frame->group->rect = frame->rect = rect;
  if (frame->diagram != NULL)
    mount_contents (scene, frame);
  else
    ((AnfSceneBox *) frame->boxes->pdata[0])->rect = rect;
  for (AnfSceneGroup *shelf = frame->group->parent; shelf != NULL; shelf = shelf->parent)
    cover (shelf, rect);
}

/* Frames don't depend on each other, so threads take them in turn. */
typedef struct
{
  AnfScene *scene;
  const AnfSceneOptions *options;
  GCancellable *cancellable;
  gint n_taken;
} FrameQueue;

static gpointer
take_frames (gpointer data)
{
  FrameQueue *queue = data;

  for (guint i; (i = g_atomic_int_add (&queue->n_taken, 1)) < queue->scene->frames->len;)
    {
      AnfSceneFrame *frame = anf_scene_frame (queue->scene, i);

      if (frame->group->is_folded)
        continue;
      frame->diagram = diagram_of_frame (frame, queue->options);
      if (!anf_diagram_lay_out (frame->diagram, queue->cancellable, NULL))
        break;
    }
  return NULL;
}

static void
lay_out_frames (AnfScene *scene, const AnfSceneOptions *options, GCancellable *cancellable)
{
  FrameQueue queue = { scene, options, cancellable };
  GThread *helpers[MOST_HELPERS] = { NULL };

  for (guint i = 1; i <= MOST_HELPERS && i * BOXES_PER_HELPER < scene->boxes->len
                    && i < MIN (scene->frames->len, g_get_num_processors ());
       i++)
    helpers[i - 1] = g_thread_try_new ("layout", take_frames, &queue, NULL);
  take_frames (&queue);
  for (guint i = 0; i < MOST_HELPERS; i++)
    if (helpers[i] != NULL)
      g_thread_join (helpers[i]);
}

static void
reserve_wires (AnfScene *scene)
{
  guint n_wires = 0, n_points = 0, n_stubs = 0;

  for (guint i = 0; i < scene->frames->len; i++)
    {
      const AnfDiagram *diagram = anf_scene_frame (scene, i)->diagram;

      if (diagram == NULL)
        continue;
      n_wires += diagram->routes->len;
      n_points += diagram->points->len;
      n_stubs += diagram->stubs->len;
    }
  reserve (scene->wires, n_wires);
  reserve (scene->points, n_points);
  reserve (scene->stubs, n_stubs);
}

gboolean
anf_scene_arrange (AnfScene *scene, const AnfSceneOptions *options, GCancellable *cancellable,
                   GError **error)
{
  const Mount sideways = { .is_transposed = TRUE };

  lay_out_frames (scene, options, cancellable);
  if (g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;
  scene->diagram = diagram_of_calls (scene, options);
  if (!anf_diagram_lay_out (scene->diagram, cancellable, error))
    return FALSE;

  reserve_wires (scene);
  for (guint i = 0; i < scene->frames->len; i++)
    mount_frame (scene, anf_scene_frame (scene, i),
                 mount_rect (sideways, anf_diagram_box (scene->diagram, i)->rect));
  for (guint i = 0; i < scene->calls->len; i++)
    add_call_exit (scene, &g_array_index (scene->calls, AnfSceneLink, i));
  mount_links (scene, scene->diagram, scene->calls, sideways);
  keep_framed_groups (scene->groups);
  scene->bounds =
      mount_rect (sideways, (AnfRect){ 0, 0, scene->diagram->width, scene->diagram->height });
  return TRUE;
}
