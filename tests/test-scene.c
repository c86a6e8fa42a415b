#include "dump/hlo/hlo.h"
#include "dump/reader.h"
#include "tests/scene-support.h"
#include "viewer/scene/wording.h"

#include <stdio.h>

#define BEFORE_FUSION                                                                              \
  "stage before compilation c\n"                                                                   \
  "graph @main(%x : f32[2]) {\n"                                                                   \
  "  %mm = MatMul(%x, %x) %relu = Relu(%mm) %dead = Neg(%x) %call = @helper(%relu)\n"              \
  "  %soft = Softmax(%call) {axis: 0} %out = Return(%soft) }\n"                                    \
  "graph @helper(%p) { %back = Return(%p) }\n"

#define AFTER_FUSION                                                                               \
  "stage after compilation c\n"                                                                    \
  "graph @main(%x : f32[2]) {\n"                                                                   \
  "  %fused = FusedGemm(%x, %x) %soft = Softmax(%fused) {axis: 1} %out = Return(%soft) }\n"        \
  "event fused after:epilogue(%mm, %relu) to (%fused)\n"                                           \
  "event removed after:inline(%call) to (%fused)\n"                                                \
  "event removed after:dce(%dead, %back)\n"

static void
test_graphs_are_frames_joined_by_calls (void)
{
  g_autoptr (AnfModule) module = parse_branch ();
  g_autoptr (AnfScene) scene = draw (module, NULL);
  g_autoptr (GString) calls = g_string_new (NULL);

  assert_is_tidy (scene);
  for (guint i = 0; i < scene->calls->len; i++)
    {
      const AnfSceneLink *link = &g_array_index (scene->calls, AnfSceneLink, i);

      g_string_append_printf (calls, "%s>%s ", link->from->node->id, link->callee->group->label);
      g_assert_cmpfloat (link->from->frame->rect.x, <, link->callee->rect.x);
    }
  g_assert_cmpstr (calls->str, ==, "chosen>@forward.then chosen>@forward.else quotient>@func ");
  g_assert_cmpfloat (anf_scene_frame (scene, 1)->rect.y, <, anf_scene_frame (scene, 2)->rect.y);
  g_assert_null (anf_scene_hit (scene, (AnfPoint){ 1, 1 }, 1).box);
}

static void
test_inputs_are_numbered_and_constants_tucked_in (void)
{
  g_autoptr (AnfModule) module = parse_branch ();
  g_autoptr (AnfScene) scene = draw (module, NULL);
  const AnfSceneBox *sub = box_of (scene, "a");

  assert_rows (scene, "a", "Sub|%a; 2 1.0|");
  assert_links_into (scene, "a", "=1:%x");
  g_assert_true (anf_scene_find (scene, anf_node_input (sub->node, 2)) == sub);
  assert_rows (scene, "chosen", "If|%chosen; 2 @forward.then|; 3 @forward.else|");
  assert_links_into (scene, "chosen", "=1:%nonzero =4:%a =5:%b");
  assert_rows (scene, "y", "%y|param 1");
  g_assert_cmpstr (box_of (scene, "y")->caption, ==, "f32[]");
}

static void
test_steps_follow_edges_and_calls (void)
{
  g_autoptr (AnfModule) module = parse_branch ();
  g_autoptr (AnfScene) scene = draw (module, NULL);

  g_assert_true (anf_scene_step (scene, box_of (scene, "b"), ANF_HEADING_UP)
                 == box_of (scene, "a"));
  g_assert_true (anf_scene_step (scene, box_of (scene, "b"), ANF_HEADING_DOWN)
                 == box_of (scene, "nonzero"));
  g_assert_true (anf_scene_step (scene, box_of (scene, "a"), ANF_HEADING_RIGHT)
                 == box_of (scene, "y"));
  g_assert_true (anf_scene_step (scene, box_of (scene, "quotient"), ANF_HEADING_RIGHT)
                 == box_of (scene, "func.x"));
  g_assert_true (anf_scene_step (scene, box_of (scene, "div"), ANF_HEADING_LEFT)
                 == box_of (scene, "quotient"));
  g_assert_null (anf_scene_step (scene, box_of (scene, "x"), ANF_HEADING_UP));
}

static void
test_diff_overlays_both_sides (void)
{
  g_autoptr (AnfModule) before = parse (BEFORE_FUSION);
  g_autoptr (AnfModule) after = parse (AFTER_FUSION);
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfScene) scene = draw (after, diff);

  assert_is_tidy (scene);
  g_assert_cmpint (box_of (scene, "fused")->change, ==, ANF_CHANGE_ADDED);
  g_assert_cmpint (box_of (scene, "dead")->change, ==, ANF_CHANGE_REMOVED);
  g_assert_cmpint (box_of (scene, "soft")->change, ==, ANF_CHANGE_CHANGED);
  g_assert_cmpint (box_of (scene, "p")->frame->change, ==, ANF_CHANGE_REMOVED);
  assert_links_into (scene, "fused", "+1:%x +2:%x tie:%mm");
  assert_links_into (scene, "relu", "-1:%mm");
  assert_links_into (scene, "soft", "+1:%fused -1:%call");
  assert_links_into (scene, "out", "=1:%soft");
  assert_rows (scene, "relu", "Relu|%relu; became %fused|epilogue");
  assert_rows (scene, "soft", "Softmax|%soft; axis: 0 -> 1|");
  g_assert_cmpfloat (anf_scene_legend_size (scene).x, >, 0);
}

static void
test_changes_are_visited_once_in_each_direction (void)
{
  g_autoptr (AnfModule) before = parse (BEFORE_FUSION);
  g_autoptr (AnfModule) after = parse (AFTER_FUSION);
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfScene) scene = draw (after, diff);
  g_autoptr (AnfScene) plain = draw (after, NULL);
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  for (const AnfSceneBox *box = anf_scene_next_change (scene, NULL, FALSE), *next;
       g_hash_table_add (seen, (gpointer) box); box = next)
    {
      next = anf_scene_next_change (scene, box, FALSE);
      g_assert_true (anf_scene_next_change (scene, next, TRUE) == box);
    }
  g_assert_cmpuint (g_hash_table_size (seen), ==, scene->boxes->len - 2);
  g_assert_null (anf_scene_next_change (plain, NULL, FALSE));
}

static void
test_neighborhood_names_what_it_leaves_out (void)
{
  g_autoptr (AnfModule) module = parse_chain (20);
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GPtrArray) around = g_ptr_array_new ();
  g_autoptr (AnfScene) scene = NULL;

  g_ptr_array_add (around, nodes->pdata[10]);
  scene = anf_scene_new (module, &(AnfSceneOptions){ .focus = around }, NULL, NULL);
  assert_is_tidy (scene);
  g_assert_cmpuint (scene->boxes->len, ==, 5);
  g_assert_true (box_of (scene, "10")->is_focus);
  assert_rows (scene, "8", "Relu|%8; 1 %7|Relu");
  assert_rows (scene, "12", "Relu|%12; 1 use not shown|");
}

static void
test_stubs_lead_to_the_far_end (void)
{
  g_autoptr (AnfModule) module = parse_chain (20);
  g_autoptr (AnfScene) scene = draw (module, NULL);
  const AnfSceneStub *stubs = (const AnfSceneStub *) scene->stubs->data;

  g_assert_cmpuint (scene->stubs->len, ==, 2);
  g_assert_cmpstr (stubs[0].text, ==, "to %end");
  g_assert_cmpstr (stubs[1].text, ==, "from %0");
  g_assert_true (anf_scene_hit (scene, anf_rect_center (stubs[0].rect), 1).box
                 == box_of (scene, "end"));
  g_assert_true (anf_scene_hit (scene, anf_rect_center (stubs[1].rect), 1).box
                 == box_of (scene, "0"));
}

static void
test_users_text_stays_text (void)
{
  g_autofree char *long_name = g_strnfill (100000, 'w');
  g_autofree char *text =
      g_strdup_printf ("graph @\"<b>&\"(%%markup(\"<i>&amp;\"), %%bytes(\"a\\xff\\x1b\\nb\"), "
                       "%%wide(\"卷积层的权重卷积层的权重\"),\n"
                       "  %%fine(abcdefghijkl), %%long(head%stail)) { %%r = Return(%%wide) }",
                       long_name);
  g_autoptr (AnfModule) module = parse (text);
  g_autoptr (AnfScene) scene = draw (module, NULL);

  assert_is_tidy (scene);
  assert_rows (scene, "markup", "<i>&amp;|%markup");
  assert_rows (scene, "bytes", "a\\xff\\x1b b|%bytes");
  assert_rows (scene, "long", "headwwwwwwwwwwwwww…wwwwwwwwwwwwtail|%long");
  g_assert_cmpfloat (box_of (scene, "wide")->rect.width, >,
                     box_of (scene, "fine")->rect.width + 60);
}

static void
test_unfinished_and_recursive_modules (void)
{
  g_autoptr (AnfModule) module = parse (
      "error \"the shapes differ\\n  at net.py:3\"\n"
      "graph @main(%x) { const %unused : f32[] = 1 %a = @main(%x) %b = @other(%a, none) failed }\n"
      "graph @other() { %c = @main() %d = @empty() }\n"
      "graph @empty() { }\n");
  g_autoptr (AnfScene) scene = draw (module, NULL);

  assert_is_tidy (scene);
  g_assert_cmpuint (scene->calls->len, ==, 4);
  assert_rows (scene, "b", "@other|%b; the shapes differ|");
  assert_rows (scene, "unused", "%unused|; f32[]|; unused constant|");
}

/* A file of MindSpore's with one graph. */
static AnfModule *
parse_mindspore (const char *parameters, const char *body)
{
  g_autofree char *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree char *path = g_build_filename (folder, "00_test_0000.ir", NULL);
  g_autofree char *text =
      g_strdup_printf ("# IR entry: @main\n# Total subgraphs: 1\n\n%s\nsubgraph attr:\nsubgraph "
                       "instance: main : 0x1\nsubgraph @main() {\n%s}\n",
                       parameters, body);
  g_autoptr (GError) error = NULL;
  AnfModule *module;

  g_file_set_contents (path, text, -1, &error);
  module = anf_module_read (path, &error);
  g_assert_no_error (error);
  g_assert_cmpint (remove (path) + remove (folder), ==, 0);
  return module;
}

static AnfModule *
parse_training_step (void)
{
  return parse_mindspore ("%para1_x: <Tensor[Float32], (2, 3)>\n"
                          "%para2_fc.weight: <Ref[Tensor[Float32]], (3, 3)>  :  has_default\n"
                          "%para3_unused: <Ref[Tensor[Float32]], (3)>  :  has_default\n",
                          "  %0(CNode_7) = Load(%para2_fc.weight, UMonad[U])\n"
                          "  %1(equiv_3_logits) = MatMul(%para1_x, %0)\n"
                          "  %2(CNode_8) = UpdateState(UMonad[U], %0)\n"
                          "  %3(CNode_9) = Assign(%para2_fc.weight, %1, %2)\n"
                          "  %4(CNode_10) = UpdateState(%2, %3)\n"
                          "  %5(CNode_11) = Neg(%1)\n"
                          "  %6(CNode_12) = MakeTuple(%1, %5)\n"
                          "  %7(CNode_13) = Depend(%6, %4)\n"
                          "  Return(%7)\n");
}

static void
test_weights_are_tucked_in (void)
{
  g_autoptr (AnfModule) module = parse_training_step ();
  g_autoptr (AnfScene) scene = draw (module, NULL);

  assert_is_tidy (scene);
  assert_boxes (scene, "para1_x para3_unused 0 1 2 3 4 5 6 7 return");
  assert_rows (scene, "0", "Load|%0; 1 fc.weight|f32[3,3]; 2 U|");
  assert_rows (scene, "1", "MatMul|logits %1");
  g_assert_true (anf_scene_shows (scene, node_of (module, "para2_fc.weight")));
}

static void
test_weights_stay_tucked_in_as_they_are_handed_on (void)
{
  g_autoptr (AnfModule) module =
      parse ("graph @net(%x : f32[2]) { const %w(gain) : f32[2] = 2 const %z(sum) : f32[2] = 0\n"
             "  %y = @layer(%x, %w, %z, %w) %r = Return(%y) }\n"
             "graph @layer(%in(x), %lw(gain), %lz(sum), %renamed(scale)) {\n"
             "  %loop = Foreach(@body, %lz, %in, %lw) {states: 1, sequences: 1}\n"
             "  %lr = Return(%loop, %renamed) }\n"
             "graph @body(%state(sum), %row(x), %bw(gain)) {\n"
             "  %mul = Mul(%row, %bw) %add = Add(%state, %mul) %br = Return(%add) }");
  g_autoptr (AnfScene) scene = draw (module, NULL);

  assert_is_tidy (scene);
  assert_boxes (scene, "x y r in renamed loop lr state row mul add br");
  assert_rows (scene, "mul", "Mul|%mul; 2 gain|");
  g_assert_true (anf_scene_find (scene, node_of (module, "bw")) == box_of (scene, "mul"));
}

static void
test_bookkeeping_is_bridged (void)
{
  g_autoptr (AnfModule) module = parse_training_step ();
  AnfNode *depend = node_of (module, "7");
  g_autoptr (AnfScene) scene = draw_with (module, (AnfSceneOptions){ .hides_bookkeeping = TRUE });
  g_autoptr (AnfScene) revealing =
      draw_with (module, (AnfSceneOptions){ .hides_bookkeeping = TRUE, .revealed = depend });

  assert_is_tidy (scene);
  assert_boxes (scene, "para1_x para3_unused 1 3 5 return");
  assert_rows (scene, "1", "MatMul|logits %1; 2 fc.weight|f32[3,3]");
  assert_links_into (scene, "return", "=1:%1 =1:%5 after1:%3");
  g_assert_true (anf_scene_find (scene, depend) == box_of (scene, "return"));
  g_assert_false (anf_scene_shows (scene, depend));
  assert_links_into (revealing, "7", "=1:%1 =1:%5 after2:%3");
}

static void
test_bridges_say_nothing_false_or_twice (void)
{
  g_autoptr (AnfModule) module =
      parse_mindspore ("%para1_x: <Tensor[Float32], (2)>\n", "  %0(a) = Neg(%para1_x)\n"
                                                             "  %1(b) = Exp(%0)\n"
                                                             "  %2(c) = MakeTuple(%0, %1)\n"
                                                             "  %3(d) = TupleGetItem(%2, I64(0))\n"
                                                             "  %4(e) = Depend(%3, %0)\n"
                                                             "  Return(%4)\n");
  g_autoptr (AnfScene) scene = draw_with (module, (AnfSceneOptions){ .hides_bookkeeping = TRUE });

  assert_boxes (scene, "para1_x 0 1 2 return");
  assert_links_into (scene, "return", "=1:%2");
}

static AnfSceneHit
hit_row (const AnfScene *scene, const char *id, guint row)
{
  const AnfSceneBox *box = box_of (scene, id);

  return anf_scene_hit (
      scene, anf_rect_center (anf_scene_row_rect (box, anf_scene_row (scene, box, row))), 1);
}

static void
test_indirect_calls_and_free_variables (void)
{
  g_autoptr (AnfModule) module = parse_mindspore ("%para1_x: <Tensor[Float32], (2)>\n",
                                                  "  %0(f) = Switch(%para1_x, @then, @then)\n"
                                                  "  %1(y) = %0[@FuncUnion(@then)]()\n"
                                                  "  Return(%1)\n}\n\n"
                                                  "subgraph attr:\nsubgraph instance: then : 0x2\n"
                                                  "subgraph @then parent: [subgraph @main]() {\n"
                                                  "  %0(z) = Neg(%para1_x)\n"
                                                  "  Return(%0)\n");
  g_autoptr (AnfScene) scene = draw (module, NULL);
  const AnfSceneLink *last = &g_array_index (scene->calls, AnfSceneLink, 2);
  const char *neg = anf_module_find_graph (module, "then")->first->id;

  assert_is_tidy (scene);
  g_assert_cmpuint (scene->calls->len, ==, 3);
  g_assert_cmpint (last->kind, ==, ANF_LINK_INDIRECT_CALL);
  assert_rows (scene, last->from->node->id, "call %0|y %1");
  assert_rows (scene, neg, "Neg|z %0; 1 x|free");
  g_assert_cmpint (hit_row (scene, neg, 1).kind, ==, ANF_HIT_JUMP);
  g_assert_true (hit_row (scene, neg, 1).node == node_of (module, "para1_x"));
}

static void
test_rows_and_wires_can_be_clicked (void)
{
  g_autoptr (AnfModule) module = parse_branch ();
  g_autoptr (AnfScene) scene = draw (module, NULL);
  AnfRect x = box_of (scene, "x")->rect;
  AnfSceneHit wire =
      anf_scene_hit (scene, (AnfPoint){ anf_rect_center (x).x + 2, x.y + x.height + 2 }, 1);

  g_assert_cmpint (hit_row (scene, "a", 1).kind, ==, ANF_HIT_NODE);
  g_assert_true (hit_row (scene, "a", 1).node == anf_node_input (node_of (module, "a"), 2));
  g_assert_cmpint (hit_row (scene, "chosen", 1).kind, ==, ANF_HIT_JUMP);
  g_assert_cmpstr (hit_row (scene, "chosen", 1).node->graph->name, ==, "forward.then");
  g_assert_cmpint (wire.kind, ==, ANF_HIT_JUMP);
  g_assert_true (wire.node == node_of (module, "a"));
}

static void
test_anf_style_has_a_port_for_each_input (void)
{
  g_autoptr (AnfModule) module = parse_branch ();
  g_autoptr (AnfScene) scene = draw_with (module, (AnfSceneOptions){ ANF_STYLE_ANF });
  const AnfSceneBox *sub = box_of (scene, "a");
  AnfRect port = anf_scene_row (scene, sub, 4)->rect;

  assert_is_tidy (scene);
  assert_rows (scene, "a", "Sub|%a; 0 Sub|; 2 1.0|; 0 0|; 1 1|; 2 2|");
  g_assert_cmpfloat_with_epsilon (anf_scene_link_into (sub, 0)->port, anf_rect_center (port).x, 1);
  g_assert_cmpfloat (anf_scene_row (scene, sub, 2)->rect.y, <, port.y);
}

static void
test_focus_follows_producers_or_users (void)
{
  g_autoptr (AnfModule) module = parse_training_step ();
  g_autoptr (GPtrArray) focus = g_ptr_array_new ();
  const struct
  {
    const char *id;
    AnfFocus reach;
    const char *boxes;
  } cases[] = {
    { "5", ANF_FOCUS_PRODUCERS, "para1_x 1 5" },
    { "5", ANF_FOCUS_USERS, "5 return" },
    { "para2_fc.weight", ANF_FOCUS_USERS, "1 3 5 return" },
    { "para1_x", ANF_FOCUS_NEIGHBORS, "para1_x 1 3 5 return" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (AnfScene) scene = NULL;

      g_ptr_array_set_size (focus, 0);
      g_ptr_array_add (focus, node_of (module, cases[i].id));
      scene = draw_with (
          module,
          (AnfSceneOptions){ .hides_bookkeeping = TRUE, .focus = focus, .reach = cases[i].reach });
      assert_boxes (scene, cases[i].boxes);
    }
}

static void
test_each_side_of_a_diff_alone (void)
{
  g_autoptr (AnfModule) before = parse (BEFORE_FUSION);
  g_autoptr (AnfModule) after = parse (AFTER_FUSION);
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfScene) left =
      draw_with (before, (AnfSceneOptions){ .diff = diff, .is_one_side = TRUE });
  g_autoptr (AnfScene) right =
      draw_with (after, (AnfSceneOptions){ .diff = diff, .is_one_side = TRUE });

  assert_is_tidy (left);
  assert_boxes (left, "x mm relu dead call soft out p back");
  assert_boxes (right, "x fused soft out");
  assert_links_into (left, "soft", "-1:%call");
  assert_links_into (right, "soft", "+1:%fused");
  assert_rows (left, "soft", "Softmax|%soft; axis: 0 -> 1|");
  g_assert_true (anf_scene_find (left, node_of (after, "soft")) == box_of (left, "soft"));
  g_assert_null (anf_scene_find (left, node_of (after, "fused")));
}

static void
test_changes_only_keeps_their_neighbors (void)
{
  g_autoptr (AnfModule) before = parse ("graph @g(%x) { %a = Neg(%x) %b = Exp(%a) %c = Elu(%b) "
                                        "{alpha: 1.0} %d = Abs(%c) %r = Return(%d) }");
  g_autoptr (AnfModule) after = parse ("graph @g(%x) { %a = Neg(%x) %b = Exp(%a) %c = Elu(%b) "
                                       "{alpha: 2.0} %d = Abs(%c) %r = Return(%d) }");
  g_autoptr (AnfModule) chain = parse_chain (5);
  g_autoptr (AnfModule) twin = parse_chain (5);
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfDiff) none = anf_diff_new (chain, twin, NULL);
  g_autoptr (AnfScene) scene =
      draw_with (after, (AnfSceneOptions){ .diff = diff, .changes_only = TRUE });
  g_autoptr (AnfScene) empty =
      draw_with (twin, (AnfSceneOptions){ .diff = none, .changes_only = TRUE });
  AnfCamera camera = { 100, 100, 1 };

  assert_boxes (scene, "b c d");
  assert_boxes (empty, "");
  anf_camera_start (&camera, empty);
  g_assert_cmpuint (count_pixels (empty, &camera, anf_palette_get (TRUE), (AnfMarks){ 0 },
                                  anf_palette_get (TRUE)->canvas),
                    ==, 100 * 100);
}

static void
test_copies_are_tied_to_their_original (void)
{
  g_autoptr (AnfModule) before =
      parse ("stage a compilation c\ngraph @g(%x) { %n = Neg(%x) %r = Return(%n, %n) }");
  g_autoptr (AnfModule) after = parse (
      "stage b compilation c\ngraph @g(%x) { %n = Neg(%x) %m = Neg(%x) %r = Return(%n, %m) }\n"
      "event cloned b:again(%n) to (%m)\n");
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfScene) scene = draw (after, diff);

  assert_links_into (scene, "m", "+1:%x tie:%n");
  assert_rows (scene, "m", "Neg|%m; copy of %n|");
  assert_rows (scene, "n", "Neg|%n; copied to %m|");
}

/* Three branches that may lie in any order, written in this one. */
static AnfModule *
parse_fan (const char *order)
{
  g_autoptr (GString) text = g_string_new ("compilation c\ngraph @g(%x) {\n");

  for (const char *name = order; *name != '\0'; name++)
    g_string_append_printf (text, "%%%c = Elu(%%x) {alpha: %d.0}\n", *name, *name);
  return parse (g_string_append (text, "%r = Return() }")->str);
}

static void
test_survivors_keep_their_order (void)
{
  g_autoptr (AnfModule) before = parse_fan ("abc");
  g_autoptr (AnfModule) after = parse_fan ("cba");
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfScene) earlier = draw (before, NULL);
  g_autoptr (AnfScene) afresh = draw (after, NULL);
  g_autoptr (AnfScene) scene =
      draw_with (after, (AnfSceneOptions){ .earlier = earlier, .link = diff });
  gboolean was_left = box_of (earlier, "a")->rect.x < box_of (earlier, "c")->rect.x;

  g_assert_cmpint (box_of (afresh, "a")->rect.x < box_of (afresh, "c")->rect.x, !=, was_left);
  g_assert_cmpint (box_of (scene, "a")->rect.x < box_of (scene, "c")->rect.x, ==, was_left);
}

static void
test_long_names_keep_what_tells_them_apart (void)
{
  const char *const weights[][3] = {
    { "layer1.0.bn1.running_mean", "layer1/0", "bn1.running_mean" },
    { "moments.fc3.bias", NULL, "moments.fc3.bias" },
    { "moments.blocks.12.narrow.1.gamma", "Default", "moments…1.gamma" },
    { "layer10.weight", "layer1", "layer10.weight" },
  };
  g_autoptr (GString) text = g_string_new (NULL);

  anf_wording_append_graph (
      "300_178_✓↵mindspore_nn_wrap_cell_wrapper_TrainOneStepCell_construct_899", text);
  g_assert_cmpstr (text->str, ==, "@✓↵…TrainOneStepCell_construct_899");
  for (guint i = 0; i < G_N_ELEMENTS (weights); i++)
    {
      anf_wording_append_weight (weights[i][0], weights[i][1], g_string_truncate (text, 0));
      g_assert_cmpstr (text->str, ==, weights[i][2]);
    }
}

static void
test_foreign_loops_and_fusions_say_what_they_hold (void)
{
  static const char text[] =
      "HloModule m\n"
      "product {\n a = f32[2,2] parameter(0)\n ROOT d = f32[2,2] dot(a, a)\n}\n"
      "r0 {\n s = (pred[], f32[2,2]) parameter(0)\n"
      " ROOT go = pred[] get-tuple-element(s), index=0\n}\n"
      "r1 {\n ROOT t = (pred[], f32[2,2]) parameter(0)\n}\n"
      "ENTRY e {\n x = (pred[], f32[2,2]) parameter(0)\n"
      " w = (pred[], f32[2,2]) while(x), condition=r0, body=r1\n"
      " item = f32[2,2] get-tuple-element(w), index=1\n"
      " ROOT f = f32[2,2] fusion(item), kind=kOutput, calls=product\n}\n";
  g_autofree char *copy = g_strdup (text);
  g_autoptr (AnfModule) module = anf_hlo_parse (copy, strlen (copy), "loop.hlo", NULL);
  g_autoptr (AnfScene) scene = draw (module, NULL);

  assert_rows (scene, "w", "while|%w; 2 @r0|condition; 3 @r1|body");
  assert_rows (scene, "item", "get-tuple-element 1|%item");
  g_assert_cmpint (box_of (scene, "f")->role, ==, ANF_FAMILY_LINEAR);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/scene/frames", test_graphs_are_frames_joined_by_calls);
  g_test_add_func ("/scene/inputs", test_inputs_are_numbered_and_constants_tucked_in);
  g_test_add_func ("/scene/steps", test_steps_follow_edges_and_calls);
  g_test_add_func ("/scene/diff", test_diff_overlays_both_sides);
  g_test_add_func ("/scene/changes", test_changes_are_visited_once_in_each_direction);
  g_test_add_func ("/scene/neighborhood", test_neighborhood_names_what_it_leaves_out);
  g_test_add_func ("/scene/stubs", test_stubs_lead_to_the_far_end);
  g_test_add_func ("/scene/text", test_users_text_stays_text);
  g_test_add_func ("/scene/unfinished", test_unfinished_and_recursive_modules);
  g_test_add_func ("/scene/weights", test_weights_are_tucked_in);
  g_test_add_func ("/scene/handed-on", test_weights_stay_tucked_in_as_they_are_handed_on);
  g_test_add_func ("/scene/bookkeeping", test_bookkeeping_is_bridged);
  g_test_add_func ("/scene/bridges", test_bridges_say_nothing_false_or_twice);
  g_test_add_func ("/scene/indirect", test_indirect_calls_and_free_variables);
  g_test_add_func ("/scene/hits", test_rows_and_wires_can_be_clicked);
  g_test_add_func ("/scene/anf", test_anf_style_has_a_port_for_each_input);
  g_test_add_func ("/scene/focus", test_focus_follows_producers_or_users);
  g_test_add_func ("/scene/sides", test_each_side_of_a_diff_alone);
  g_test_add_func ("/scene/context", test_changes_only_keeps_their_neighbors);
  g_test_add_func ("/scene/copies", test_copies_are_tied_to_their_original);
  g_test_add_func ("/scene/order", test_survivors_keep_their_order);
  g_test_add_func ("/scene/names", test_long_names_keep_what_tells_them_apart);
  g_test_add_func ("/scene/foreign-loops", test_foreign_loops_and_fusions_say_what_they_hold);
  return g_test_run ();
}
