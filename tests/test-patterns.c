#include "ir/path.h"
#include "tests/support.h"

static const char sample[] = "anfora-ir 1\n"
                             "graph @main(%x : f32[N,3], %y : f32[N,3]) {\n"
                             "  const %w : f32[3,3] = 1\n"
                             "  const %root : f32[1] = 1.4142135\n"
                             "  const %half : f16[] = 0.1\n"
                             "  const %integer : i32[] = 0\n"
                             "  %gemm = Gemm(%x, %w) {alpha: 0.10000000149, transB: 1}\n"
                             "  %biased = Gemm(%y, %w, %y)\n"
                             "  %sum = Add(%biased, %gemm)\n"
                             "  %gate = Sigmoid(%sum)\n"
                             "  %swish = Mul(%gate, %sum)\n"
                             "  %glu = Mul(%x, %gate)\n"
                             "  %ratio = Div(%glu, %root)\n"
                             "  %square = Mul(%ratio, %ratio)\n"
                             "  %flip = Transpose(%square) {perm: [1, 0]}\n"
                             "  %cast = Cast(%flip) {to: \"i32\"} : i32[3,N]\n"
                             "  %call = @f(%swish)\n"
                             "  %r = Return(%call, %cast, %flip)\n"
                             "}\n"
                             "graph @f(%a) { %neg = Neg(%a) %s = Return(%neg) }\n";

static AnfPattern *
parse (const char *text)
{
  g_autoptr (GError) error = NULL;
  AnfPattern *pattern = text != NULL ? anf_pattern_parse (text, &error) : NULL;

  g_assert_no_error (error);
  return pattern;
}

static void
assert_ids (const GPtrArray *nodes, const char *expected, const char *query)
{
  g_autoptr (GString) ids = g_string_new (NULL);

  for (guint i = 0; i < nodes->len; i++)
    g_string_append_printf (ids, "%s%s", i > 0 ? " " : "", ((AnfNode *) nodes->pdata[i])->id);
  if (!g_str_equal (ids->str, expected))
    g_error ("%s gives '%s', not '%s'", query, ids->str, expected);
}

static void
test_matches (void)
{
  static const char *const cases[][2] = {
    { "Gemm", "gemm biased" },
    { "\"Sigmoid\" | Neg", "gate neg" },
    { "NoSuchOp", "" },
    { "linear", "gemm biased" },
    { "param", "x y a" },
    { "_(param)", "neg" },
    { "@f(elementwise)", "call" },
    /* Arguments */
    { "Gemm(_, _)", "gemm" },
    { "Gemm(_, _, _)", "biased" },
    { "Gemm(_, const, none)", "gemm" },
    { "Gemm(_, _, param | none)", "gemm biased" },
    { "Gemm(param, ...)", "gemm biased" },
    { "Gemm()", "" },
    /* Order, and coming back to it */
    { "Mul(Add, Sigmoid)", "swish" },
    { "Mul(param, ...)", "glu" },
    { "Div(const, _)", "" },
    { "Mul(?x, Sigmoid(?x))", "swish" },
    { "Mul(Sigmoid(Add(Gemm(?v, ...), _)), ?v)", "glu" },
    { "Mul(?x, ?x)", "square" },
    { "Mul(?s, Sigmoid(?s=Add))", "swish" },
    { "Gemm(?x | _, ?x, ...)", "gemm biased" },
    /* Numbers, attributes and types */
    { "Div(_, 1.4142135623730951)", "ratio" },
    { "Div(_, 1.414)", "" },
    { "1", "" },
    { "0.1", "half" },
    { "0", "integer" },
    { "Gemm{alpha: 0.1, transB: 1}", "gemm" },
    { "Gemm{transB: 0}", "" },
    { "_{perm: [1, 0]} | _{perm: []}", "flip" },
    { "Cast{to: \"i32\"}", "cast" },
    { "_ : i32", "integer cast" },
    { "_ : f32[_,3]", "x y w" },
    { "const : [1]", "root" },
    /* Readers */
    { "Add(Gemm!, Gemm!)", "sum" },
    { "Mul(Sigmoid!, _)", "" },
    { "Mul(Div!, _)", "square" },
    { "Mul(?x=Add!, Sigmoid(?x))", "swish" },
    { "Sigmoid(Add!)", "" },
    { "Cast(Transpose!)", "" },
    { "Sigmoid!", "gate" },
  };
  g_autoptr (AnfModule) module = test_parse (sample);
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (AnfPattern) pattern = parse (cases[i][0]);
      g_autoptr (GPtrArray) roots = g_ptr_array_new ();
      AnfMatch match;

      for (guint k = 0; k < nodes->len; k++)
        if (anf_pattern_match (pattern, nodes->pdata[k], &match, NULL) == ANF_MATCH_FOUND)
          g_ptr_array_add (roots, nodes->pdata[k]);
      assert_ids (roots, cases[i][1], cases[i][0]);
    }
}

static void
test_bindings (void)
{
  g_autoptr (AnfModule) module = test_parse (sample);
  g_autoptr (AnfPattern) pattern = parse ("Return(?other=Neg | ?first, Cast(?last), ?last)");
  AnfMatch match;

  g_assert_cmpint (anf_pattern_match (pattern, module->entry->last, &match, NULL), ==,
                   ANF_MATCH_FOUND);
  g_assert_null (anf_match_get (&match, "other"));
  g_assert_cmpstr (anf_match_get (&match, "first")->id, ==, "call");
  g_assert_cmpstr (anf_match_get (&match, "last")->id, ==, "flip");
  g_assert_cmpuint (match.n_nodes, ==, 2);
}

static void
assert_refused (const char *text, const char *cause)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (anf_pattern_parse (text, &error));
  if (strstr (error->message, cause) == NULL)
    g_error ("expected '%s' in: %s", cause, error->message);
}

static void
test_parse_errors (void)
{
  static const char *const cases[][2] = {
    { "", "column 1 of the pattern: expected an op" },
    { "Add(_,", "column 7 of the pattern: expected an op" },
    { "Add(_ _)", "column 7 of the pattern: expected ',' or ')'" },
    { "Add(..., _)", "column 8 of the pattern: expected ')'" },
    { "é)", "column 2 of the pattern: expected the end" },
    { "(Add", "column 5 of the pattern: expected '|' or ')'" },
    { "?", "column 2 of the pattern: expected a name" },
    { "\"Add", "column 1 of the pattern: this string has no closing quote" },
    { "Add{a}", "column 6 of the pattern: expected ':'" },
    { "Add{a: }", "column 8 of the pattern: expected a number" },
    { "Add{a: [0.5]}", "column 9 of the pattern: expected an integer" },
    { "Add{a: 1", "column 9 of the pattern: expected ',' or '}'" },
    { "_ : real", "column 5 of the pattern: expected a type" },
    { "_ : [-1]", "column 6 of the pattern: expected a size" },
    { "_ : [1,1,1,1,1,1,1,1,1]", "no tensor has this many dimensions" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_refused (cases[i][0], cases[i][1]);
}

/* @format, which may take a count, @n times over. */
static GString *
repeat (GString *text, const char *format, guint n)
{
  for (guint i = 0; i < n; i++)
    g_string_append_printf (text, format, i);
  return text;
}

static void
test_limits (void)
{
  g_autoptr (GString) deep = repeat (g_string_new (NULL), "(", 100000);
  g_autoptr (GString) wide = repeat (g_string_new (NULL), "_|", 1000);
  g_autoptr (GString) named = repeat (g_string_new (NULL), "?v%u|", 33);
  g_autoptr (GString) slow = repeat (g_string_new ("Return("), "_ | _, ", 30);
  g_autoptr (GString) text =
      repeat (g_string_new ("anfora-ir 1 graph @g(%x) { %r = Return("), "%%x, ", 31);
  g_autoptr (AnfModule) module = test_parse (g_string_append (text, ") }")->str);
  g_autoptr (AnfPattern) pattern = parse (g_string_append (slow, "const)")->str);
  g_autoptr (GError) error = NULL;
  AnfMatch match;

  assert_refused (deep->str, "nest over 64 deep");
  assert_refused (wide->str, "over 128 terms");
  assert_refused (named->str, "over 32 variables");
  g_assert_cmpint (anf_pattern_match (pattern, module->entry->last, &match, &error), ==,
                   ANF_MATCH_GAVE_UP);
  g_assert_nonnull (strstr (error->message, "steps to try at %r"));
}

static AnfPaths *
find_paths (const AnfModule *module, const char *const texts[3], gboolean goes_up)
{
  g_autoptr (AnfPattern) start = parse (texts[0]);
  g_autoptr (AnfPattern) relay = parse (texts[1]);
  g_autoptr (AnfPattern) end = parse (texts[2]);

  return anf_paths_find (module, &(AnfPathQuery){ start, relay, end, goes_up }, NULL);
}

static void
test_paths (void)
{
  /* Start, relay, end and direction; then the starts that have a path, and all nodes on one. */
  static const char *const cases[][6] = {
    { "Gemm", NULL, "Mul", "down", "gemm biased", "gemm biased sum gate swish glu" },
    { "Gemm", "Add", "Mul", "down", "gemm biased", "gemm biased sum swish" },
    { "Gemm", "Sigmoid", "Mul", "down", "", "" },
    { "Mul", NULL, "Mul", "down", "glu", "glu ratio square" },
    { "Mul", NULL, "Mul", "up", "square", "glu ratio square" },
    { "Div", "elementwise", "param | const", "up", "ratio", "x root glu ratio" },
    { "Sigmoid", NULL, "Neg", "down", "", "" },
  };
  g_autoptr (AnfModule) module = test_parse (sample);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (AnfPaths) paths = find_paths (module, cases[i], g_str_equal (cases[i][3], "up"));

      assert_ids (paths->starts, cases[i][4], cases[i][0]);
      assert_ids (paths->covered, cases[i][5], cases[i][0]);
    }
}

/* There are 2^50000 paths. */
static void
test_diamonds (void)
{
  const guint n_diamonds = 50000;
  g_autoptr (GString) text = g_string_new ("anfora-ir 1 graph @g(%0) {");
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (AnfPaths) paths = NULL;
  const AnfPathStep *first;

  for (guint i = 0; i < n_diamonds; i++)
    g_string_append_printf (text, " %%n%u = Neg(%%%u) %%%u = Add(%%%u, %%n%u)", i, i, i + 1, i, i);
  g_string_append_printf (text, " %%r = Return(%%%u) }", n_diamonds);
  module = test_parse (text->str);
  paths = find_paths (module, (const char *[]){ "param", "elementwise", "Return" }, FALSE);
  first = &paths->steps[anf_graph_parameter (module->entry, 0)->index];
  g_assert_cmpuint (paths->covered->len, ==, 2 * n_diamonds + 2);
  g_assert_cmpuint (first->n_edges, ==, n_diamonds + 1);
  g_assert_true (first->end == module->entry->last);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/patterns/matches", test_matches);
  g_test_add_func ("/patterns/bindings", test_bindings);
  g_test_add_func ("/patterns/parse-errors", test_parse_errors);
  g_test_add_func ("/patterns/limits", test_limits);
  g_test_add_func ("/paths/queries", test_paths);
  g_test_add_func ("/paths/diamonds", test_diamonds);
  return g_test_run ();
}
