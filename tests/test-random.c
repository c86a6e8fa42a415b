/* Random graphs must give the interpreter's answer at every stage, and when compiled. In GLib's
 * slow mode, -m slow, there are many more of them. */
#include "debug/diff.h"
#include "ir/build.h"
#include "ir/infer.h"
#include "passes/pass.h"
#include "tests/support.h"

#include <math.h>

#define TOLERANCE 1e-4

typedef struct
{
  AnfGraph *graph;
  GPtrArray *values; /* the f32 tensors so far */
  guint depth;
} Generator;

static gint64
pick (gint64 least, gint64 most)
{
  return g_test_rand_int_range (least, most + 1);
}

/* Recent values are likelier, so that there are chains to fuse as well as shared values. */
static AnfNode *
pick_value (const Generator *generator)
{
  gint64 last = generator->values->len - 1;

  return generator->values->pdata[pick (0, 2) > 0 ? last : pick (0, last)];
}

static AnfNode *
constant (const Generator *generator, AnfTensor *value)
{
  AnfNode *node = anf_graph_add_constant (generator->graph, NULL, value);

  anf_tensor_unref (value);
  return node;
}

static AnfNode *
weights (const Generator *generator, guint rank, const gint64 *dims)
{
  return constant (generator, test_random_tensor (ANF_DTYPE_FLOAT32, rank, dims, -0.5, 0.5));
}

/* Most ideas don't fit the operands' types, and then this gives NULL. */
static AnfNode *
try_to_apply (const Generator *generator, AnfNode *applied, AnfAttrs *attrs, guint n_args,
              AnfNode *const *args)
{
  AnfNode *node = anf_graph_add_cnode (generator->graph, NULL, applied, n_args, args);

  node->attrs = attrs;
  node->type = anf_node_infer (node, NULL);
  if (node->type != NULL && anf_type_is_static (node->type)
      && anf_type_buffer_bytes (node->type) < 20000)
    return node;
  anf_node_detach (node);
  anf_node_free (node);
  return NULL;
}

#define APPLY(generator, op, attrs, ...)                                                           \
  try_to_apply (generator, anf_module_primitive ((generator)->graph->module, op), attrs,           \
                G_N_ELEMENTS (((AnfNode *[]){ __VA_ARGS__ })), (AnfNode *[]){ __VA_ARGS__ })
#define ONE_OF(...)                                                                                \
  ((const AnfOp *[]){                                                                              \
      __VA_ARGS__ })[pick (0, G_N_ELEMENTS (((const AnfOp *[]){ __VA_ARGS__ })) - 1)]

static AnfAttrs *
integer_attr (const char *name, gint64 value)
{
  AnfAttrs *attrs = NULL;

  anf_attrs_set_integer (&attrs, name, value);
  return attrs;
}

static AnfNode *
make_unary (Generator *generator, AnfNode *x)
{
  return APPLY (generator,
                ONE_OF (&anf_op_relu, &anf_op_relu, &anf_op_neg, &anf_op_tanh, &anf_op_identity,
                        &anf_op_transpose, &anf_op_flatten, &anf_op_global_average_pool),
                NULL, x);
}

static AnfNode *
make_binary (Generator *generator, AnfNode *x)
{
  AnfNode *y = generator->values->pdata[pick (0, generator->values->len - 1)];
  gboolean swapped = pick (0, 1);

  return APPLY (generator, ONE_OF (&anf_op_add, &anf_op_add, &anf_op_sub, &anf_op_max), NULL,
                swapped ? y : x, swapped ? x : y);
}

static AnfNode *
make_with_constant (Generator *generator, AnfNode *x)
{
  AnfTensorType type = *anf_node_tensor_type (x);
  guint skipped = pick (0, type.rank);
  AnfNode *y;

  for (guint axis = 0; axis < type.rank; axis++)
    if (axis != 1 && pick (0, 3) > 0)
      type.dims[axis] = 1;
  y = pick (0, 2) == 0
          ? constant (generator, anf_tensor_new_scalar (ANF_DTYPE_FLOAT32, (double) pick (0, 1)))
          : weights (generator, type.rank - skipped, type.dims + skipped);
  if (pick (0, 3) == 0)
    y = APPLY (generator, &anf_op_neg, NULL, y);
  return APPLY (generator, ONE_OF (&anf_op_add, &anf_op_add, &anf_op_sub, &anf_op_mul), NULL, x, y);
}

static AnfNode *
make_conv (Generator *generator, AnfNode *x)
{
  gint64 channels = anf_node_tensor_type (x)->dims[1],
         groups = pick (0, 3) == 0 ? MAX (channels, 1) : 1;
  gint64 filters = pick (0, 1) ? channels : groups * pick (1, 3), pad = pick (0, 1);
  AnfAttrs *attrs = integer_attr ("group", groups);
  AnfNode *w =
      weights (generator, 4, (gint64[]){ filters, channels / groups, 2 * pad + 1, 2 * pad + 1 });
  AnfNode *bias = pick (0, 1) ? weights (generator, 1, &filters) : NULL;

  anf_attrs_set_integers (&attrs, "pads", 4, (gint64[]){ pad, pad, pad, pad });
  return APPLY (generator, &anf_op_conv, attrs, x, w, bias);
}

static AnfNode *
make_batch_norm (Generator *generator, AnfNode *x)
{
  const gint64 *channels = &anf_node_tensor_type (x)->dims[1];
  AnfNode *shift = weights (generator, 1, channels);
  AnfNode *positive =
      constant (generator, test_random_tensor (ANF_DTYPE_FLOAT32, 1, channels, 0.5, 1.5));

  return APPLY (generator, &anf_op_batch_normalization, NULL, x, positive, shift, shift, positive);
}

static AnfNode *
make_pool (Generator *generator, AnfNode *x)
{
  AnfAttrs *attrs = integer_attr ("ceil_mode", pick (0, 1));

  anf_attrs_set_integers (&attrs, "kernel_shape", 2, (gint64[]){ pick (1, 2), 2 });
  anf_attrs_set_integers (&attrs, "strides", 2, (gint64[]){ 1, pick (1, 3) });
  return APPLY (generator, ONE_OF (&anf_op_max_pool, &anf_op_average_pool), attrs, x);
}

static AnfNode *
make_product (Generator *generator, AnfNode *x)
{
  const AnfTensorType *type = anf_node_tensor_type (x);
  gint64 depth = type->dims[MAX (type->rank, 1) - 1];
  AnfNode *w = weights (generator, 2, (gint64[]){ depth, pick (0, 1) ? depth : pick (1, 5) });

  return pick (0, 1) ? APPLY (generator, &anf_op_matmul, NULL, x, w)
                     : APPLY (generator, &anf_op_gemm, integer_attr ("transB", pick (0, 1)), x, w);
}

static AnfNode *
make_concat (Generator *generator, AnfNode *x)
{
  AnfNode *y = pick_value (generator);

  return APPLY (generator, &anf_op_concat, integer_attr ("axis", pick (-1, 1)), x, y);
}

static void generate_body (Generator *generator, guint n_ideas);

/* A graph of one parameter like @x. It returns what it computed last with that type, and the
 * parameter too if @returns_two. */
static AnfGraph *
make_graph (const Generator *outer, AnfNode *x, gboolean returns_two)
{
  g_autoptr (GPtrArray) values = g_ptr_array_new ();
  Generator inner = { anf_module_add_graph (outer->graph->module, "inner"), values,
                      outer->depth + 1 };
  AnfNode *parameter = anf_graph_add_parameter (inner.graph, NULL), *result = parameter;

  parameter->type = anf_type_ref (x->type);
  g_ptr_array_add (values, parameter);
  generate_body (&inner, pick (0, 6));
  for (guint i = 0; i < values->len; i++)
    if (anf_type_equal (((AnfNode *) values->pdata[i])->type, x->type))
      result = values->pdata[i];
  result = anf_graph_add_cnode (inner.graph, NULL,
                                anf_module_primitive (inner.graph->module, &anf_op_return),
                                1 + returns_two, (AnfNode *[]){ result, parameter });
  result->type = anf_node_infer (result, NULL);
  return inner.graph;
}

static AnfNode *
make_application (Generator *generator, AnfNode *x)
{
  gboolean returns_two = pick (0, 1);
  AnfNode *first, *second, *result, *condition;

  if (generator->depth == 2)
    return NULL;
  first = make_graph (generator, x, returns_two)->node;
  second = pick (0, 3) > 0 ? make_graph (generator, x, returns_two)->node : first;
  condition =
      generator->depth == 0 && pick (0, 3) > 0
          ? anf_graph_parameter (generator->graph, 0)
          : constant (generator, anf_tensor_new_scalar (ANF_DTYPE_BOOL, (double) pick (0, 1)));
  result = pick (0, 1) ? APPLY (generator, &anf_op_if, NULL, condition, first, second, x)
                       : try_to_apply (generator, first, NULL, 1, &x);
  return result != NULL && returns_two ? APPLY (generator, &anf_op_tuple_get_item,
                                                integer_attr ("index", pick (0, 3) == 0), result)
                                       : result;
}

static void
generate_body (Generator *generator, guint n_ideas)
{
  static AnfNode *(*const ideas[]) (Generator *, AnfNode *) = {
    make_unary,         make_unary,  make_binary,      make_binary,     make_with_constant,
    make_with_constant, make_conv,   make_conv,        make_batch_norm, make_pool,
    make_product,       make_concat, make_application,
  };

  for (guint i = 0; i < n_ideas; i++)
    {
      AnfNode *x = pick_value (generator),
              *value = ideas[pick (0, G_N_ELEMENTS (ideas) - 1)](generator, x);

      if (value != NULL)
        g_ptr_array_add (generator->values, value);
    }
}

static AnfModule *
generate (void)
{
  AnfModule *module = anf_module_new ();
  g_autoptr (GPtrArray) values = g_ptr_array_new ();
  g_autoptr (GPtrArray) results = g_ptr_array_new ();
  Generator generator = { anf_module_add_graph (module, "main"), values };
  AnfTensorType type = { .dtype = ANF_DTYPE_FLOAT32, .rank = pick (0, 2) > 0 ? 4 : pick (0, 3) };

  for (guint axis = 0; axis < type.rank; axis++)
    type.dims[axis] = pick (0, 40) == 0 ? 0 : pick (1, 5);
  anf_graph_add_parameter (generator.graph, NULL)->type =
      anf_type_new (1, &(AnfTensorType){ ANF_DTYPE_BOOL });
  for (guint i = 0; i < 2; i++)
    {
      g_ptr_array_add (values, anf_graph_add_parameter (generator.graph, NULL));
      ((AnfNode *) values->pdata[i])->type = anf_type_new (1, &type);
    }
  generate_body (&generator, pick (1, 30));
  for (gint64 n = pick (1, 3); n > 0; n--)
    g_ptr_array_add (results, pick_value (&generator));
  anf_graph_add_cnode (generator.graph, NULL, anf_module_primitive (module, &anf_op_return),
                       results->len, (AnfNode **) results->pdata);
  return module;
}

static gboolean
mentions (const AnfModule *module, const AnfNode *node, gboolean as_new)
{
  for (guint i = 0; i < module->events->len; i++)
    {
      const AnfEvent *event = module->events->pdata[i];

      for (guint j = 0; j < (as_new ? event->n_new : event->n_old); j++)
        if (g_str_equal ((as_new ? event->new_ids : event->old_ids)[j], node->id))
          return TRUE;
    }
  return FALSE;
}

static void
check_lineage_is_complete (AnfModule *before, AnfModule *after)
{
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);

  for (guint i = 0; i < diff->removed->len; i++)
    g_assert_true (mentions (after, diff->removed->pdata[i], FALSE));
  for (guint i = 0; i < diff->added->len; i++)
    g_assert_true (mentions (after, diff->added->pdata[i], TRUE));
  for (guint i = 0; i < diff->changed->len; i++)
    g_assert_true (mentions (after, diff->changed->pdata[i], TRUE));
}

/* Takes @outputs. */
static void
check_outputs (GPtrArray *expected, GPtrArray *outputs, const AnfModule *module)
{
  if (!test_outputs_agree (expected, outputs, TOLERANCE))
    g_error ("wrong result from:\n%s", test_print (module));
  g_ptr_array_unref (outputs);
}

static void
check_graph (void)
{
  g_autoptr (AnfModule) module = generate ();
  g_autoptr (GPtrArray) inputs = test_inputs (module);
  g_autoptr (GPtrArray) expected = NULL;
  AnfCompilation compilation = { module, &anf_cpu_backend, .inputs = (AnfTensor **) inputs->pdata,
                                 .keeps_lineage = TRUE };
  AnfTensor *x = inputs->pdata[1];

  if (x->n_elements > 0 && pick (0, 7) == 0)
    anf_tensor_set_real (x, pick (0, x->n_elements - 1), NAN);
  expected = test_interpret (module, inputs);
  for (const AnfPass *pass = anf_passes; pass->name != NULL; pass++)
    {
      g_autoptr (AnfModule) before = anf_module_copy (module);
      g_autoptr (GError) error = NULL;

      if (pick (0, 5) == 0)
        check_outputs (expected,
                       test_compile_and_run (
                           module, pass->flags & ANF_PASS_REQUIRED ? NULL : pass->name, inputs),
                       module);
      anf_module_clear_lineage (module);
      anf_pass_run (pass, &compilation, &error);
      g_assert_no_error (error);
      before->compilation = module->compilation = "random";
      check_lineage_is_complete (before, module);
      if (module->events->len > 0)
        check_outputs (expected, test_interpret (module, inputs), module);
    }
  g_free (test_print (module));
  check_outputs (expected, test_compile_and_run (module, NULL, inputs), module);
}

static void
test_random_graphs (void)
{
  for (guint i = 0; i < (g_test_slow () ? 100000 : 1000); i++)
    check_graph ();
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/random/graphs", test_random_graphs);
  return g_test_run ();
}
