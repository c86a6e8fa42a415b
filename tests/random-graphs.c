#include "tests/random-graphs.h"

#include "ir/build.h"
#include "ir/infer.h"
#include "tests/support.h"

#include <math.h>

typedef struct
{
  AnfGraph *graph;
  GPtrArray *values; /* the f32 tensors so far */
  guint depth;
  gboolean is_smooth; /* it uses no op whose derivative jumps */
} Generator;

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

static gboolean
has_kinks (const AnfOp *op)
{
  return op != NULL
         && g_strv_contains ((const char *[]){ "Abs", "Clip", "HardSwish", "LeakyRelu", "Max",
                                               "MaxPool", "PRelu", "Relu", "Where", NULL },
                             op->name);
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
      && anf_type_buffer_bytes (node->type) < 20000
      && !(generator->is_smooth && has_kinks (applied->op)))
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
                        &anf_op_transpose, &anf_op_flatten, &anf_op_global_average_pool,
                        &anf_op_sigmoid, &anf_op_hard_swish, &anf_op_leaky_relu, &anf_op_gelu,
                        &anf_op_abs, &anf_op_softmax),
                NULL, x);
}

static AnfNode *
make_binary (Generator *generator, AnfNode *x)
{
  AnfNode *y = generator->values->pdata[pick (0, generator->values->len - 1)];
  gboolean swapped = pick (0, 1);

  return APPLY (generator,
                ONE_OF (&anf_op_add, &anf_op_add, &anf_op_sub, &anf_op_max, &anf_op_matmul), NULL,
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
  return APPLY (generator,
                ONE_OF (&anf_op_add, &anf_op_add, &anf_op_sub, &anf_op_mul, &anf_op_prelu), NULL, x,
                y);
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
  return APPLY (generator,
                ONE_OF (&anf_op_conv, &anf_op_conv, &anf_op_conv, &anf_op_conv_transpose), attrs, x,
                w, bias);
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

static AnfNode *
number (const Generator *generator, double value)
{
  return constant (generator, anf_tensor_new_scalar (ANF_DTYPE_FLOAT32, value));
}

static AnfNode *
make_clip (Generator *generator, AnfNode *x)
{
  AnfNode *low = number (generator, (double) pick (-2, 1) / 4),
          *high = number (generator, (double) pick (0, 3) / 4);

  return APPLY (generator, &anf_op_clip, NULL, x, low, high);
}

/* The two sides meet where the condition turns, so rounding can't make the result jump. */
static AnfNode *
make_select (Generator *generator, AnfNode *x)
{
  AnfNode *y = pick_value (generator), *is_less = APPLY (generator, &anf_op_less, NULL, x, y);

  return is_less != NULL ? APPLY (generator, &anf_op_where, NULL, is_less, x, y) : NULL;
}

static AnfNode *
make_gate (Generator *generator, AnfNode *x)
{
  AnfNode *gate =
      APPLY (generator, &anf_op_sigmoid, NULL, pick (0, 1) ? x : pick_value (generator));

  return gate != NULL ? APPLY (generator, &anf_op_mul, NULL, x, gate) : NULL;
}

static void generate_body (Generator *generator, guint n_ideas);

static Generator
begin_graph (const Generator *outer, guint n_parameters, AnfNode *const *like)
{
  Generator inner = { anf_module_add_graph (outer->graph->module, "inner"), g_ptr_array_new (),
                      outer->depth + 1, outer->is_smooth };

  for (guint i = 0; i < n_parameters; i++)
    {
      AnfNode *parameter = anf_graph_add_parameter (inner.graph, NULL);

      parameter->type = anf_type_ref (like[i]->type);
      g_ptr_array_add (inner.values, parameter);
    }
  return inner;
}

static AnfNode *
finish_graph (Generator *inner, guint n_results, AnfNode *const *results)
{
  AnfNode *node = anf_graph_add_cnode (inner->graph, NULL,
                                       anf_module_primitive (inner->graph->module, &anf_op_return),
                                       n_results, results);

  node->type = anf_node_infer (node, NULL);
  g_ptr_array_unref (inner->values);
  return inner->graph->node;
}

/* Generates some nodes, and returns the last value that has the type of @like. */
static AnfNode *
compute_like (Generator *inner, AnfNode *like)
{
  generate_body (inner, pick (0, 6));
  for (guint i = inner->values->len; i-- > 0;)
    if (anf_type_equal (((AnfNode *) inner->values->pdata[i])->type, like->type))
      return inner->values->pdata[i];
  return like;
}

static AnfNode *
make_branch (const Generator *outer, AnfNode *x, AnfNode *capture, gboolean returns_two)
{
  Generator inner = begin_graph (outer, 2, (AnfNode *[]){ x, capture });
  AnfNode *parameter = anf_graph_parameter (inner.graph, 0);

  return finish_graph (&inner, 1 + returns_two,
                       (AnfNode *[]){ compute_like (&inner, parameter), parameter });
}

static AnfNode *
pick_item (Generator *generator, AnfNode *value, guint first)
{
  if (value == NULL || value->type->n_items == 1)
    return value;
  return APPLY (generator, &anf_op_tuple_get_item,
                integer_attr ("index", pick (first, value->type->n_items - 1)), value);
}

static AnfNode *
pick_capture (Generator *generator)
{
  return pick (0, 2) == 0 ? number (generator, 0.5) : pick_value (generator);
}

static AnfNode *
make_application (Generator *generator, AnfNode *x)
{
  gboolean returns_two = pick (0, 1);
  AnfNode *capture = pick_capture (generator),
          *first = make_branch (generator, x, capture, returns_two);
  AnfNode *second = pick (0, 3) > 0 ? make_branch (generator, x, capture, returns_two) : first;
  AnfNode *condition =
      generator->depth == 0 && pick (0, 3) > 0
          ? anf_graph_parameter (generator->graph, 0)
          : constant (generator, anf_tensor_new_scalar (ANF_DTYPE_BOOL, (double) pick (0, 1)));

  if (pick (0, 1))
    return pick_item (generator,
                      try_to_apply (generator, first, NULL, 2, (AnfNode *[]){ x, capture }), 0);
  return pick_item (generator,
                    APPLY (generator, &anf_op_if, NULL, condition, first, second, x, capture), 0);
}

/* Two states trade places on each trip, and the old one is emitted too. */
static AnfNode *
make_foreach (Generator *generator, AnfNode *x)
{
  AnfNode *row = number (generator, 0), *rows = weights (generator, 1, (gint64[]){ pick (0, 3) }),
          *capture = pick_capture (generator);
  Generator inner = begin_graph (generator, 4, (AnfNode *[]){ x, x, row, capture });
  AnfNode *state = anf_graph_parameter (inner.graph, 0);
  AnfNode *body =
      finish_graph (&inner, 3, (AnfNode *[]){ compute_like (&inner, state), state, state });
  AnfAttrs *attrs = integer_attr ("states", 2);

  anf_attrs_set_integer (&attrs, "sequences", 1);
  return pick_item (generator, APPLY (generator, &anf_op_foreach, attrs, body, x, x, rows, capture),
                    0);
}

static AnfNode *
make_while (Generator *generator, AnfNode *x)
{
  AnfNode *args[] = { number (generator, (double) pick (0, 3)), x, pick_capture (generator) };
  Generator test = begin_graph (generator, G_N_ELEMENTS (args), args),
            inner = begin_graph (generator, G_N_ELEMENTS (args), args);
  AnfNode *goes_on =
      APPLY (&test, &anf_op_greater, NULL, anf_graph_parameter (test.graph, 0), number (&test, 0));
  AnfNode *left =
      APPLY (&inner, &anf_op_sub, NULL, anf_graph_parameter (inner.graph, 0), number (&inner, 1));
  AnfNode *body = finish_graph (
      &inner, 2,
      (AnfNode *[]){ left, compute_like (&inner, anf_graph_parameter (inner.graph, 1)) });

  return pick_item (generator,
                    APPLY (generator, &anf_op_while, integer_attr ("states", 2),
                           finish_graph (&test, 1, &goes_on), body, args[0], args[1], args[2]),
                    1);
}

static AnfNode *
make_control_flow (Generator *generator, AnfNode *x)
{
  if (generator->depth == 2)
    return NULL;
  return (pick (0, 1) ? make_application : pick (0, 1) ? make_foreach : make_while) (generator, x);
}

static void
generate_body (Generator *generator, guint n_ideas)
{
  static AnfNode *(*const ideas[]) (Generator *, AnfNode *) = {
    make_unary,         make_unary,         make_binary,  make_binary,
    make_with_constant, make_with_constant, make_conv,    make_conv,
    make_batch_norm,    make_pool,          make_product, make_concat,
    make_clip,          make_select,        make_gate,    make_control_flow,
  };

  for (guint i = 0; i < n_ideas; i++)
    {
      AnfNode *x = pick_value (generator),
              *value = ideas[pick (0, G_N_ELEMENTS (ideas) - 1)](generator, x);

      if (value != NULL)
        g_ptr_array_add (generator->values, value);
    }
}

AnfModule *
test_random_module (gboolean is_smooth)
{
  AnfModule *module = anf_module_new ();
  g_autoptr (GPtrArray) values = g_ptr_array_new ();
  g_autoptr (GPtrArray) results = g_ptr_array_new ();
  Generator generator = { anf_module_add_graph (module, "main"), values, 0, is_smooth };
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

void
test_differentiate (AnfModule *module)
{
  AnfGraph *function = module->entry;
  AnfGraph *graph = anf_module_add_graph (module, "gradients");
  guint n_own = anf_node_n_args (function->last);
  AnfNode *args[4] = { function->node }, *grad, *results[3];

  for (guint i = 0; i < 3; i++)
    {
      args[1 + i] = anf_graph_add_parameter (graph, NULL);
      args[1 + i]->type = anf_type_ref (anf_graph_parameter (function, i)->type);
    }
  grad = anf_graph_add_cnode (graph, NULL, anf_module_primitive (module, &anf_op_grad), 4, args);
  anf_attrs_set_integers (&grad->attrs, "wrt", 2, (gint64[]){ 2, 1 });
  for (guint i = 0; i < 3; i++)
    {
      results[i] = anf_graph_add_cnode (
          graph, NULL, anf_module_primitive (module, &anf_op_tuple_get_item), 1, &grad);
      results[i]->attrs = integer_attr ("index", i < 2 ? n_own + i : 0);
    }
  anf_graph_add_cnode (graph, NULL, anf_module_primitive (module, &anf_op_return), 3, results);
  module->entry = graph;
}
