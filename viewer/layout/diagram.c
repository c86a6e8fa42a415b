#include "viewer/layout/diagram.h"

#include "viewer/layout/layers.h"

AnfDiagram *
anf_diagram_new (const AnfDiagramStyle *style)
{
  AnfDiagram *diagram = g_new0 (AnfDiagram, 1);

  diagram->style = *style;
  diagram->boxes = g_array_new (FALSE, FALSE, sizeof (AnfDiagramBox));
  diagram->edges = g_array_new (FALSE, FALSE, sizeof (AnfDiagramEdge));
  diagram->routes = g_array_new (FALSE, FALSE, sizeof (AnfDiagramRoute));
  diagram->stubs = g_array_new (FALSE, FALSE, sizeof (AnfDiagramStub));
  diagram->points = g_array_new (FALSE, FALSE, sizeof (AnfPoint));
  return diagram;
}

void
anf_diagram_free (AnfDiagram *diagram)
{
  g_array_unref (diagram->boxes);
  g_array_unref (diagram->edges);
  g_array_unref (diagram->routes);
  g_array_unref (diagram->stubs);
  g_array_unref (diagram->points);
  g_free (diagram);
}

guint
anf_diagram_add_box (AnfDiagram *diagram, double width, double height)
{
  AnfDiagramBox box = { .rect = { 0, 0, width, height } };

  g_array_append_val (diagram->boxes, box);
  return diagram->boxes->len - 1;
}

void
anf_diagram_add_edge (AnfDiagram *diagram, AnfDiagramEdge edge)
{
  g_assert (edge.from < diagram->boxes->len && edge.to < diagram->boxes->len && edge.weight > 0);
  g_array_append_val (diagram->edges, edge);
}

gboolean
anf_diagram_lay_out (AnfDiagram *diagram, GCancellable *cancellable, GError **error)
{
  g_autofree double *priorities = NULL;
  g_auto (AnfLayers) layers = { 0 };

  if (diagram->boxes->len == 0)
    return TRUE;
  priorities = anf_diagram_rank (diagram);
  anf_layers_init (&layers, diagram, priorities);
  anf_layers_order (&layers, cancellable);
  if (g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;
  anf_layers_place (&layers);
  anf_layers_route (&layers);
  return TRUE;
}
