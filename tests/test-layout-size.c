/* From no boxes to 100,000. */
#include "tests/layout-checks.h"

static void
test_deep_graphs_need_linear_room (void)
{
  g_autoptr (GArray) chain = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (AnfDiagram) diagram = make_network (8000, chain);

  add_backward_half (diagram, chain);
  g_assert_cmpuint (diagram->boxes->len, >, 100000);
  lay_out (diagram);
  assert_edges_are_drawn (diagram);
  g_assert_cmpuint (diagram->points->len, <, 16 * diagram->edges->len);
  g_assert_cmpfloat (diagram->width, <, 1500);
}

static void
test_wide_graphs (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&sample_style);
  g_autoptr (GArray) users = g_array_new (FALSE, FALSE, sizeof (guint));
  guint a = SOURCE (diagram), b = SOURCE (diagram);

  for (guint i = 0; i < 30000; i++)
    {
      guint user = NODE (diagram, a, b);

      g_array_append_val (users, user);
    }
  add_node (diagram, users->len, (guint *) users->data);
  lay_out (diagram);
  assert_edges_are_drawn (diagram);
}

static void
test_empty_and_cancelled (void)
{
  g_autoptr (AnfDiagram) empty = anf_diagram_new (&sample_style);
  g_autoptr (AnfDiagram) diagram = make_tangle (1);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;

  lay_out (empty);
  g_assert_cmpfloat (empty->width, ==, 0);
  g_cancellable_cancel (cancellable);
  g_assert_false (anf_diagram_lay_out (diagram, cancellable, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/layout/deep", test_deep_graphs_need_linear_room);
  g_test_add_func ("/layout/wide", test_wide_graphs);
  g_test_add_func ("/layout/empty-and-cancelled", test_empty_and_cancelled);
  return g_test_run ();
}
