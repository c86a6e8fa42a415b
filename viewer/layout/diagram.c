#include "viewer/layout/diagram.h"

#include "viewer/layout/layers.h"

AnfDiagram *
anf_diagram_new (const AnfDiagramStyle *style)
{
  AnfDiagram *diagram = g_new0 (AnfDiagram, 1);

  diagram->style = *style;
  diagram->boxes = g_array_new (FALSE, FALSE, sizeof (AnfDiagramBox));
  diagram->edges = g_array_new (FALSE, FALSE, sizeof (AnfDiagramEdge));
  diagram->clusters = g_array_new (FALSE, FALSE, sizeof (AnfDiagramCluster));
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
  g_array_unref (diagram->clusters);
  g_array_unref (diagram->routes);
  g_array_unref (diagram->stubs);
  g_array_unref (diagram->points);
  if (diagram->trace != NULL)
    {
      g_free (diagram->trace->paths);
      anf_buckets_clear (&diagram->trace->arrivals);
      g_free (diagram->trace->xs);
      g_free (diagram->trace);
    }
  g_free (diagram);
}

guint
anf_diagram_add_box (AnfDiagram *diagram, double width, double height)
{
  AnfDiagramBox box = { .rect = { 0, 0, width, height }, .cluster = ANF_NO_CLUSTER };

  g_array_append_val (diagram->boxes, box);
  return diagram->boxes->len - 1;
}

void
anf_diagram_add_edge (AnfDiagram *diagram, AnfDiagramEdge edge)
{
  g_assert (edge.from < diagram->boxes->len && edge.to < diagram->boxes->len && edge.weight > 0);
  g_array_append_val (diagram->edges, edge);
}

guint
anf_diagram_add_cluster (AnfDiagram *diagram, guint parent, double least_width)
{
  AnfDiagramCluster cluster = { .parent = parent, .least_width = least_width };

  g_assert (parent == ANF_NO_CLUSTER || parent < diagram->clusters->len);
  g_array_append_val (diagram->clusters, cluster);
  return diagram->clusters->len - 1;
}

void
anf_diagram_set_cluster (AnfDiagram *diagram, guint box, guint cluster)
{
  g_assert (cluster == ANF_NO_CLUSTER || cluster < diagram->clusters->len);
  anf_diagram_box (diagram, box)->cluster = cluster;
}

void
anf_diagram_set_caption (AnfDiagram *diagram, guint box, double width, double height)
{
  anf_diagram_box (diagram, box)->caption = (AnfRect){ 0, 0, width, height };
}

void
anf_diagram_set_hint (AnfDiagram *diagram, guint box, AnfDiagramHint hint)
{
  g_assert (hint.diagram == NULL
            || (hint.diagram->trace != NULL && hint.box < hint.diagram->boxes->len));
  anf_diagram_box (diagram, box)->hint = hint;
}

void
anf_layers_clear (AnfLayers *layers)
{
  g_free (layers->chain_lengths);
  g_free (layers->spans);
  g_free (layers->paths);
  g_free (layers->vertices);
  g_free (layers->segments);
  anf_buckets_clear (&layers->ranks);
  anf_buckets_clear (&layers->touching[ANF_ABOVE]);
  anf_buckets_clear (&layers->touching[ANF_BELOW]);
  g_free (layers->positions);
  g_free (layers->xs);
  g_free (layers->hints);
  g_free (layers->is_pinned);
}

typedef void (*Phase) (AnfLayers *layers);

/* A phase that sees the cancellation may leave its work half done. */
static void
run_phases (AnfLayers *layers, const Phase *phases)
{
  for (; *phases != NULL && !anf_layers_is_cancelled (layers); phases++)
    (*phases) (layers);
}

void
anf_layers_sort (AnfLayers *layers)
{
  static const Phase phases[] = { anf_layers_assign_ranks, anf_layers_build, anf_layers_recall,
                                  anf_layers_order, NULL };

  run_phases (layers, phases);
}

gboolean
anf_diagram_lay_out (AnfDiagram *diagram, GCancellable *cancellable, GError **error)
{
  static const Phase phases[] = {
    anf_layers_sort,
    anf_layers_prune,
    anf_layers_comb,
    anf_layers_place,
    anf_layers_route,
    anf_layers_remember,
    NULL,
  };
  g_auto (AnfLayers) layers = { diagram, cancellable };

  if (diagram->boxes->len > 0)
    run_phases (&layers, phases);
  return !g_cancellable_set_error_if_cancelled (cancellable, error);
}
