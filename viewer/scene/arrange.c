/* Lays out each frame from top to bottom, then the frames from left to right by their calls. The
 * second is the same layout, transposed. */
#include "viewer/layout/diagram.h"
#include "viewer/scene/steps.h"

#define FRAME_MARGIN 24.0
#define STUB_CELLS 13
#define STUB_WIDTH (STUB_CELLS * ANF_CELL_WIDTH + ANF_PADDING)
#define STUB_HEIGHT 18.0

static const AnfDiagramStyle node_style = {
  .box_gap = 26,
  .rank_gap = 18,
  .lead = 14,
  .stub_width = STUB_WIDTH,
  .stub_height = STUB_HEIGHT,
};

static const AnfDiagramStyle frame_style = {
  .box_gap = 32,
  .rank_gap = 44,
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

/* The graph as it is now stays straight, and what a diff removed goes beside it. */
static double
link_weight (const AnfSceneLink *link)
{
  return link->kind == ANF_LINK_MERGE ? 0.1 : link->change == ANF_CHANGE_REMOVED ? 1 : 2;
}

static AnfDiagram *
diagram_of_frame (const AnfSceneFrame *frame)
{
  AnfDiagram *diagram = anf_diagram_new (&node_style);

  for (guint i = 0; i < frame->boxes->len; i++)
    {
      const AnfSceneBox *box = frame->boxes->pdata[i];

      anf_diagram_add_box (diagram, box->rect.width, box->rect.height);
    }
  for (guint i = 0; i < frame->links->len; i++)
    {
      const AnfSceneLink *link = frame->links->pdata[i];
      double port = link->to->rect.width / 2 + anf_scene_port_offset (link->to, link->port);

      anf_diagram_add_edge (diagram, (AnfDiagramEdge){ link->from->number, link->to->number,
                                                       link->from->rect.width / 2, port,
                                                       link_weight (link) });
    }
  return diagram;
}

static Mount
mount_inside (const AnfSceneFrame *frame, const AnfDiagram *inside)
{
  return (Mount){ { frame->rect.x + (frame->rect.width - inside->width) / 2,
                    frame->rect.y + ANF_FRAME_TITLE_HEIGHT + FRAME_MARGIN } };
}

/* A call leaves its frame level with the row that names the callee or, if other boxes are in the
 * way, under them. */
static double
exit_y (const AnfScene *scene, const AnfSceneLink *call, const AnfDiagram *inside)
{
  const AnfDiagramBox *caller = anf_diagram_box (inside, call->from->number);
  guint row = call->from->n_rows - 1;

  while (row > 0 && anf_scene_row (scene, call->from, row)->input != call->input)
    row--;
  if (!caller->ends_rank)
    return caller->gap_y + (double) row / call->from->n_rows; /* keeps the callees in order */
  return caller->rect.y + anf_rect_center (anf_scene_row_rect (call->from, row)).y
         - call->from->rect.y;
}

static AnfDiagram *
diagram_of_calls (const AnfScene *scene, GPtrArray *insides)
{
  AnfDiagram *diagram = anf_diagram_new (&frame_style);

  for (guint i = 0; i < scene->frames->len; i++)
    {
      const AnfDiagram *inside = insides->pdata[i];

      anf_diagram_add_box (
          diagram, ANF_FRAME_TITLE_HEIGHT + inside->height + 2 * FRAME_MARGIN,
          MAX (anf_scene_frame (scene, i)->rect.width, inside->width + 2 * FRAME_MARGIN));
    }
  for (guint i = 0; i < scene->calls->len; i++)
    {
      const AnfSceneLink *link = scene->calls->pdata[i];
      guint caller = link->from->frame->number;
      double port =
          ANF_FRAME_TITLE_HEIGHT + FRAME_MARGIN + exit_y (scene, link, insides->pdata[caller]);

      anf_diagram_add_edge (diagram,
                            (AnfDiagramEdge){ caller, link->callee->number, port,
                                              ANF_FRAME_TITLE_HEIGHT / 2, link_weight (link) });
    }
  return diagram;
}

static void
add_wire (AnfScene *scene, AnfSceneWire wire, Mount mount, const AnfPoint *points)
{
  wire.first_point = scene->points->len;
  wire.bounds = mount_rect (mount, (AnfRect){ points[0].x, points[0].y });
  for (guint i = 0; i < wire.n_points; i++)
    {
      AnfPoint point = mount_point (mount, points[i]);

      g_array_append_val (scene->points, point);
      wire.bounds = anf_rect_include (wire.bounds, point);
    }
  g_array_append_val (scene->wires, wire);
}

static void
add_stub (AnfScene *scene, const AnfSceneLink *link, const AnfDiagramStub *place, Mount mount)
{
  AnfSceneStub stub = { mount_rect (mount, place->rect), link,
                        place->arrives ? link->from : link->to };
  g_autoptr (GString) text = g_string_new (place->arrives ? "from " : "to ");

  anf_node_append_reference (stub.far_box != NULL ? stub.far_box->node : link->callee->graph->node,
                             text);
  if (place->n_edges > 1)
    g_string_append_printf (text, " +%u", place->n_edges - 1);
  stub.text = anf_scene_keep_text (scene, text->str, STUB_CELLS);
  g_array_append_val (scene->stubs, stub);
}

/* @links are the diagram's edges. */
static void
mount_links (AnfScene *scene, const AnfDiagram *diagram, GPtrArray *links, Mount mount)
{
  for (guint i = 0; i < diagram->routes->len; i++)
    {
      const AnfDiagramRoute *route = &g_array_index (diagram->routes, AnfDiagramRoute, i);
      AnfSceneWire wire = { .link = links->pdata[route->edge],
                            .n_points = route->n_points,
                            .arrives = route->arrives };

      add_wire (scene, wire, mount, &g_array_index (diagram->points, AnfPoint, route->first_point));
    }
  for (guint i = 0; i < diagram->stubs->len; i++)
    {
      const AnfDiagramStub *stub = &g_array_index (diagram->stubs, AnfDiagramStub, i);

      add_stub (scene, links->pdata[stub->edge], stub, mount);
    }
}

/* The piece of a call between the calling node and the side of its frame. */
static void
add_call_exit (AnfScene *scene, const AnfSceneLink *link, const AnfDiagram *inside)
{
  const AnfSceneFrame *frame = link->from->frame;
  const AnfDiagramBox *caller = anf_diagram_box (inside, link->from->number);
  Mount mount = mount_inside (frame, inside);
  double right = caller->rect.x + caller->rect.width, y = exit_y (scene, link, inside);
  AnfPoint side = { right, y }, end = { frame->rect.x + frame->rect.width - mount.origin.x, y };
  AnfPoint bottom = { right - 2 * ANF_PADDING, caller->rect.y + caller->rect.height },
           corner = { bottom.x, y };
  const AnfPoint points[] = { bottom, corner, corner, side, side, end, end };
  guint first = caller->ends_rank ? 3 : 0;

  add_wire (scene, (AnfSceneWire){ .link = link, .n_points = G_N_ELEMENTS (points) - first }, mount,
            points + first);
}

static void
mount_frame (AnfScene *scene, AnfSceneFrame *frame, const AnfDiagram *inside)
{
  Mount mount = mount_inside (frame, inside);

  for (guint i = 0; i < frame->boxes->len; i++)
    {
      AnfSceneBox *box = frame->boxes->pdata[i];

      box->rect = mount_rect (mount, anf_diagram_box (inside, i)->rect);
      box->rank = anf_diagram_box (inside, i)->rank;
    }
  mount_links (scene, inside, frame->links, mount);
}

gboolean
anf_scene_arrange (AnfScene *scene, GCancellable *cancellable, GError **error)
{
  g_autoptr (GPtrArray) insides =
      g_ptr_array_new_with_free_func ((GDestroyNotify) anf_diagram_free);
  g_autoptr (AnfDiagram) calls = NULL;
  const Mount sideways = { .is_transposed = TRUE };

  for (guint i = 0; i < scene->frames->len; i++)
    {
      g_ptr_array_add (insides, diagram_of_frame (anf_scene_frame (scene, i)));
      if (!anf_diagram_lay_out (insides->pdata[i], cancellable, error))
        return FALSE;
    }
  calls = diagram_of_calls (scene, insides);
  if (!anf_diagram_lay_out (calls, cancellable, error))
    return FALSE;

  for (guint i = 0; i < scene->frames->len; i++)
    {
      anf_scene_frame (scene, i)->rect = mount_rect (sideways, anf_diagram_box (calls, i)->rect);
      mount_frame (scene, anf_scene_frame (scene, i), insides->pdata[i]);
    }
  for (guint i = 0; i < scene->calls->len; i++)
    {
      const AnfSceneLink *link = scene->calls->pdata[i];

      add_call_exit (scene, link, insides->pdata[link->from->frame->number]);
    }
  mount_links (scene, calls, scene->calls, sideways);
  scene->bounds = mount_rect (sideways, (AnfRect){ 0, 0, calls->width, calls->height });
  return TRUE;
}
