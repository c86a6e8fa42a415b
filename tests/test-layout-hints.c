/* A layout follows an earlier one. */
#include "tests/layout-checks.h"

/* Box for box, but for every @new_every-th. */
static void
follow (AnfDiagram *diagram, const AnfDiagram *earlier, guint new_every)
{
  for (guint i = 0; i < MIN (diagram->boxes->len, earlier->boxes->len); i++)
    if ((i + 1) % new_every != 0)
      anf_diagram_set_hint (diagram, i, (AnfDiagramHint){ earlier, i });
  for (guint i = 0; i < MIN (diagram->clusters->len, earlier->clusters->len); i++)
    anf_diagram_cluster (diagram, i)->is_dropped = anf_diagram_cluster (earlier, i)->is_dropped;
}

/* The earlier layout is itself a hinted one, so nothing but its hints could lead back to it. */
static void
test_hints_keep_the_order (void)
{
  for (guint32 seed = 0; seed < N_TANGLES; seed++)
    {
      g_autoptr (AnfDiagram) unrelated = make_any (seed + 1);
      g_autoptr (AnfDiagram) diagram = make_any (seed);
      g_autoptr (AnfDiagram) again = make_any (seed);

      lay_out (unrelated);
      follow (diagram, unrelated, 2 + seed % 7);
      lay_out (diagram);
      assert_is_clean (diagram);
      for (guint i = 0; i < diagram->boxes->len && diagram->clusters->len == 0; i++)
        for (guint j = 0; j < diagram->boxes->len; j++)
          {
            const AnfDiagramBox *a = anf_diagram_box (diagram, i),
                                *b = anf_diagram_box (diagram, j);

            if (a->rank == b->rank && a->hint.diagram != NULL && b->hint.diagram != NULL
                && box_x (unrelated, i) < box_x (unrelated, j) - TOLERANCE)
              g_assert_cmpfloat (a->rect.x, <, b->rect.x);
          }
      follow (again, diagram, G_MAXUINT);
      lay_out (again);
      assert_look_alike (diagram, again);
    }
}

/* The ports ask for the other side, and a new box moves one input up a rank. */
static void
test_inputs_stay_on_their_side (void)
{
  g_autoptr (AnfDiagram) before = anf_diagram_new (&sample_style);
  g_autoptr (AnfDiagram) after = anf_diagram_new (&sample_style);
  guint x = SOURCE (before), y = NODE (before, x), weight = SOURCE (before),
        user = NODE (before, weight, y), cast;

  lay_out (before);
  g_assert_cmpfloat (box_x (before, weight), <, box_x (before, user));
  for (guint i = 0; i < before->boxes->len; i++)
    SOURCE (after);
  cast = NODE (after, weight);
  add_edge (after, x, y, 0.5);
  add_edge (after, y, user, 0.3);
  add_edge (after, cast, user, 0.7);
  follow (after, before, G_MAXUINT);
  lay_out (after);
  g_assert_cmpfloat (box_x (after, weight), <, box_x (after, user));
  g_assert_cmpfloat (box_x (after, cast), <, box_x (after, user));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/layout/hints/order", test_hints_keep_the_order);
  g_test_add_func ("/layout/hints/sides", test_inputs_stay_on_their_side);
  return g_test_run ();
}
