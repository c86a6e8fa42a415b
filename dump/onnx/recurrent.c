/* RNN, GRU and LSTM become a Foreach over time for each direction. The inputs' share of the gates
 * is one product for all steps, before the loop. */
#include "dump/onnx/control.h"

#define MOST_ACTIVATIONS 3
#define MOST_STATES 2

enum
{
  ARG_X,
  ARG_W,
  ARG_R,
  ARG_B,
  ARG_LENGTHS,
  ARG_INITIAL,
  ARG_PEEPHOLES = ARG_INITIAL + MOST_STATES
};

typedef enum
{
  SIGMOID,
  TANH,
  RELU,
  SOFTSIGN,
  SOFTPLUS,
  LEAKY_RELU,
  THRESHOLDED_RELU,
  ELU,
  AFFINE,
  SCALED_TANH,
  HARD_SIGMOID,
} Function;

typedef struct
{
  Function function;
  const char *name;
  guint n_parameters;
  double parameters[2]; /* alpha and beta */
} Activation;

static const Activation activations[] = {
  { SIGMOID, "Sigmoid" },
  { TANH, "Tanh" },
  { RELU, "Relu" },
  { SOFTSIGN, "Softsign" },
  { SOFTPLUS, "Softplus" },
  { LEAKY_RELU, "LeakyRelu", 1, { 0.01 } },
  { THRESHOLDED_RELU, "ThresholdedRelu", 1, { 1 } },
  { ELU, "Elu", 1, { 1 } },
  { AFFINE, "Affine", 2, { 1, 0 } },
  { SCALED_TANH, "ScaledTanh", 2, { 1, 1 } },
  { HARD_SIGMOID, "HardSigmoid", 2, { 0.2, 0.5 } },
};

typedef struct _Layer Layer;

typedef struct
{
  guint n_gates;
  guint n_states;
  guint n_activations;
  Function defaults[MOST_ACTIVATIONS];

  /* Replaces the @states. @x is the inputs' share of the gates, with the biases. */
  void (*step) (AnfOnnxNode *node, const Layer *layer, AnfNode *x, AnfNode **states);
} Cell;

struct _Layer
{
  const Cell *cell;
  gint64 width; /* of a state */
  guint n_directions;
  guint direction; /* the one being added */
  gboolean is_batch_first;
  Activation activations[2][MOST_ACTIVATIONS];
};

static AnfNode *
apply_activation (AnfOnnxNode *node, const Activation *activation, AnfNode *x)
{
  double alpha = activation->parameters[0], beta = activation->parameters[1];

  switch (activation->function)
    {
    case SIGMOID:
      return OP (sigmoid, x);
    case TANH:
      return OP (tanh, x);
    case RELU:
      return OP (relu, x);
    case SOFTSIGN:
      return OP (div, x, OP (add, OP (abs, x), LIKE (x, 1)));
    case SOFTPLUS:
      return OP (softplus, x);
    case LEAKY_RELU:
      return OP_WITH (leaky_relu, ATTRS (REAL ("alpha", alpha)), x);
    case THRESHOLDED_RELU:
      return OP (where, OP (greater, x, LIKE (x, alpha)), x, LIKE (x, 0));
    case ELU:
      return OP_WITH (elu, ATTRS (REAL ("alpha", alpha)), x);
    case AFFINE:
      return OP (add, OP (mul, x, LIKE (x, alpha)), LIKE (x, beta));
    case SCALED_TANH:
      return OP (mul, OP (tanh, OP (mul, x, LIKE (x, beta))), LIKE (x, alpha));
    default:
      return OP_WITH (hard_sigmoid, ATTRS (REAL ("alpha", alpha), REAL ("beta", beta)), x);
    }
}

/* Activation @i of a gate's sum. */
static AnfNode *
activate (AnfOnnxNode *node, const Layer *layer, guint i, AnfNode *x)
{
  double bound = anf_onnx_real (node, "clip", 0);

  if (anf_onnx_attribute (node, "clip") != NULL)
    x = OP (clip, x, LIKE (x, -bound), LIKE (x, bound));
  return apply_activation (node, &layer->activations[layer->direction][i], x);
}

/* The current direction's part of @value, which may lie outside the loop. In a body this folds if
 * it is a constant, and is hoisted if not. */
static AnfNode *
of_direction (AnfOnnxNode *node, const Layer *layer, AnfNode *value)
{
  return OP (gather, anf_onnx_capture (node, value), SCALAR (ANF_DTYPE_INT64, layer->direction));
}

/* The part of @value for @count gates from @first on. */
static AnfNode *
gates (AnfOnnxNode *node, const Layer *layer, AnfNode *value, gint64 axis, guint first, guint count)
{
  return OP (slice, value, VECTOR (first * layer->width), VECTOR ((first + count) * layer->width),
             VECTOR (axis));
}

/* @state times the transposed @weights, plus @addend. */
static AnfNode *
recur (AnfOnnxNode *node, AnfNode *state, AnfNode *weights, AnfNode *addend)
{
  return OP_WITH (gemm, ATTRS (INTEGER ("transB", 1)), state, weights, addend);
}

static void
step_rnn (AnfOnnxNode *node, const Layer *layer, AnfNode *x, AnfNode **states)
{
  states[0] = activate (node, layer, 0,
                        recur (node, states[0], of_direction (node, layer, ARG (ARG_R)), x));
}

static gboolean
resets_last (AnfOnnxNode *node)
{
  return anf_onnx_integer (node, "linear_before_reset", 0) != 0;
}

/* The gates are update, reset and candidate. */
static void
step_gru (AnfOnnxNode *node, const Layer *layer, AnfNode *x, AnfNode **states)
{
  AnfNode *h = states[0], *r = of_direction (node, layer, ARG (ARG_R));
  AnfNode *sums = recur (node, h, gates (node, layer, r, 0, 0, 2), gates (node, layer, x, 1, 0, 2));
  AnfNode *both = activate (node, layer, 0, sums);
  AnfNode *update = gates (node, layer, both, 1, 0, 1), *reset = gates (node, layer, both, 1, 1, 1);
  AnfNode *weights = gates (node, layer, r, 0, 2, 1), *sum = gates (node, layer, x, 1, 2, 1);
  AnfNode *bias = NULL, *fresh;

  if (resets_last (node) && ARG (ARG_B) != NULL)
    bias = gates (node, layer, of_direction (node, layer, ARG (ARG_B)), 0, 5, 1);
  sum = resets_last (node) ? OP (add, sum, OP (mul, reset, recur (node, h, weights, bias)))
                           : recur (node, OP (mul, reset, h), weights, sum);
  fresh = activate (node, layer, 1, sum);
  fresh = OP (mul, OP (sub, LIKE (h, 1), update), fresh);
  states[0] = OP (add, fresh, OP (mul, update, h));
}

static AnfNode *
lstm_gate (AnfOnnxNode *node, const Layer *layer, AnfNode *sums, guint gate, AnfNode *cell)
{
  AnfNode *sum = gates (node, layer, sums, 1, gate, 1);

  if (ARG (ARG_PEEPHOLES) != NULL)
    {
      AnfNode *peepholes = of_direction (node, layer, ARG (ARG_PEEPHOLES));

      sum = OP (add, sum, OP (mul, cell, gates (node, layer, peepholes, 0, gate, 1)));
    }
  return activate (node, layer, 0, sum);
}

/* The gates are input, output, forget and candidate. */
static void
step_lstm (AnfOnnxNode *node, const Layer *layer, AnfNode *x, AnfNode **states)
{
  AnfNode *sums = recur (node, states[0], of_direction (node, layer, ARG (ARG_R)), x);
  AnfNode *input = lstm_gate (node, layer, sums, 0, states[1]);
  AnfNode *forget = anf_onnx_integer (node, "input_forget", 0) != 0
                        ? OP (sub, LIKE (input, 1), input)
                        : lstm_gate (node, layer, sums, 2, states[1]);
  AnfNode *fresh = OP (mul, input, activate (node, layer, 1, gates (node, layer, sums, 1, 3, 1)));
  AnfNode *output;

  states[1] = OP (add, OP (mul, forget, states[1]), fresh);
  output = lstm_gate (node, layer, sums, 1, states[1]);
  states[0] = OP (mul, output,
                  apply_activation (node, &layer->activations[layer->direction][2], states[1]));
}

static const Cell rnn = { 1, 1, 1, { TANH }, step_rnn };
static const Cell gru = { 3, 1, 2, { SIGMOID, TANH }, step_gru };
static const Cell lstm = { 4, 2, 3, { SIGMOID, TANH, TANH }, step_lstm };

static Activation
find_activation (AnfOnnxNode *node, const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (activations); i++)
    if (g_ascii_strcasecmp (activations[i].name, name) == 0)
      return activations[i];
  anf_onnx_unsupported (node, "the activation '%s' is not supported", name);
  return activations[0];
}

/* Those that take an alpha or a beta use up the lists in order. */
static void
read_activations (AnfOnnxNode *node, Layer *layer)
{
  const AnfAttr *names = anf_attrs_find (node->attrs, "activations");
  const Anf__Onnx__Attribute *lists[] = { anf_onnx_attribute (node, "activation_alpha"),
                                          anf_onnx_attribute (node, "activation_beta") };
  guint n_each = layer->cell->n_activations, n_all = n_each * layer->n_directions,
        n_used[2] = { 0 };

  if (names != NULL && (names->kind != ANF_ATTR_STRINGS || names->length < n_all))
    anf_onnx_invalid (node, "'activations' must be a list of %u names", n_all);
  for (guint i = 0; i < n_all && anf_onnx_ok (node); i++)
    {
      Activation activation = names != NULL ? find_activation (node, names->strings[i])
                                            : activations[layer->cell->defaults[i % n_each]];

      for (guint p = 0; p < G_N_ELEMENTS (lists); p++)
        if (p < activation.n_parameters && lists[p] != NULL && n_used[p] < lists[p]->n_reals)
          activation.parameters[p] = lists[p]->reals[n_used[p]++];
      layer->activations[i / n_each][i % n_each] = activation;
    }
}

/* Slicing and broadcasting would let a wrong size through. */
static void
check_shape (AnfOnnxNode *node, guint i, guint rank, const gint64 *dims)
{
  AnfTensorType wanted = { .dtype = DTYPE (ARG (i)), .rank = rank };
  g_autofree char *text = NULL;

  memcpy (wanted.dims, dims, rank * sizeof (gint64));
  if (ARG (i) == NULL || anf_tensor_type_may_agree (anf_onnx_type (ARG (i)), &wanted))
    return;
  text = anf_tensor_type_to_string (&wanted);
  anf_onnx_invalid (node, "input %u must be %s", i + 1, text);
}

static void
check_shapes (AnfOnnxNode *node, const Layer *layer)
{
  const gint64 *x = anf_onnx_type (ARG (ARG_X))->dims;
  gint64 n = layer->n_directions, width = layer->width, rows = layer->cell->n_gates * width;
  gint64 batch = x[layer->is_batch_first ? 0 : 1];

  if (RANK (ARG (ARG_X)) != 3)
    anf_onnx_invalid (node, "input 1 must have 3 dimensions");
  check_shape (node, ARG_W, COUNTED (gint64, n, rows, x[2]));
  check_shape (node, ARG_R, COUNTED (gint64, n, rows, width));
  check_shape (node, ARG_B, COUNTED (gint64, n, 2 * rows));
  check_shape (node, ARG_LENGTHS, COUNTED (gint64, batch));
  check_shape (node, ARG_PEEPHOLES, COUNTED (gint64, n, 3 * width));
  for (guint i = 0; i < MOST_STATES; i++)
    if (layer->is_batch_first)
      check_shape (node, ARG_INITIAL + i, COUNTED (gint64, batch, n, width));
    else
      check_shape (node, ARG_INITIAL + i, COUNTED (gint64, n, batch, width));
}

static gboolean
read_layer (AnfOnnxNode *node, Layer *layer)
{
  const char *direction = anf_onnx_string (node, "direction", "forward");

  for (guint i = 0; i <= ARG_R; i++)
    anf_onnx_required (node, i);
  if (!g_strv_contains (HANDLED ("forward", "reverse", "bidirectional"), direction))
    anf_onnx_invalid (node, "'direction' must be forward, reverse or bidirectional");
  layer->n_directions = g_str_equal (direction, "bidirectional") ? 2 : 1;
  layer->is_batch_first = anf_onnx_integer (node, "layout", 0) != 0;
  layer->width = anf_onnx_integer (node, "hidden_size", anf_onnx_type (ARG (ARG_R))->dims[2]);
  if (layer->width < 1 || layer->width > ANF_MAX_ELEMENTS)
    anf_onnx_invalid (node, "it needs a positive 'hidden_size'");
  if (anf_onnx_ok (node))
    check_shapes (node, layer);
  read_activations (node, layer);
  return anf_onnx_ok (node);
}

static AnfNode *
project_inputs (AnfOnnxNode *node, const Layer *layer, AnfNode *x)
{
  AnfNode *product = OP (matmul, x, OP (transpose, of_direction (node, layer, ARG (ARG_W))));
  guint n_gates = layer->cell->n_gates;
  AnfNode *biases, *second;

  if (ARG (ARG_B) == NULL)
    return product;
  biases = of_direction (node, layer, ARG (ARG_B));
  /* The candidate's second bias is then added in the loop, under the reset gate. */
  if (layer->cell == &gru && resets_last (node))
    second = OP (pad, gates (node, layer, biases, 0, n_gates, 2), VECTOR (0, layer->width));
  else
    second = gates (node, layer, biases, 0, n_gates, n_gates);
  return OP (add, product, OP (add, gates (node, layer, biases, 0, 0, n_gates), second));
}

static AnfNode *
initial_state (AnfOnnxNode *node, const Layer *layer, guint i, AnfNode *x)
{
  AnfNode *given = ARG (ARG_INITIAL + i);

  if (given != NULL)
    return of_direction (node, layer, anf_onnx_move_axis (node, given, layer->is_batch_first, 0));
  return OP (expand, LIKE (x, 0),
             OP_WITH (concat, ATTRS (INTEGER ("axis", 0)), anf_onnx_sizes (node, x, 1, 2),
                      VECTOR (layer->width)));
}

/* [batch, 1] */
static AnfNode *
lengths (AnfOnnxNode *node)
{
  return OP (unsqueeze, anf_onnx_cast (node, ARG (ARG_LENGTHS), ANF_DTYPE_INT64), VECTOR (1));
}

/* [time, batch, 1]: whether each step lies within its sequence. */
static AnfNode *
step_mask (AnfOnnxNode *node, AnfNode *x)
{
  AnfNode *n_steps = OP (squeeze, anf_onnx_sizes (node, x, 0, 1));
  AnfNode *steps = OP (range, LIKE (n_steps, 0), n_steps, LIKE (n_steps, 1));

  return OP (less, OP (unsqueeze, steps, VECTOR (1, 2)), lengths (node));
}

/* @args are the graph, the states, the projected inputs and perhaps the mask. A step outside its
 * sequence leaves the states as they are, and gives zeros. */
static void
add_step (AnfOnnxNode *node, const Layer *layer, const GPtrArray *args)
{
  guint n_states = layer->cell->n_states;
  AnfNode *old[MOST_STATES] = { NULL }, *results[MOST_STATES + 1] = { NULL }, *x, *mask = NULL;

  for (guint i = 0; i < n_states; i++)
    results[i] = old[i] = anf_onnx_state_parameter (node, args->pdata[1 + i]);
  x = anf_onnx_row_parameter (node, args->pdata[1 + n_states]);
  if (ARG (ARG_LENGTHS) != NULL)
    mask = anf_onnx_row_parameter (node, args->pdata[2 + n_states]);
  layer->cell->step (node, layer, x, results);
  if (anf_onnx_wants (node, 0))
    results[n_states] = mask != NULL ? OP (where, mask, results[0], LIKE (x, 0)) : results[0];
  for (guint i = 0; mask != NULL && i < n_states; i++)
    results[i] = OP (where, mask, results[i], old[i]);
  anf_onnx_add (node, &anf_op_return, NULL, n_states + 1, results);
}

/* Sets @outputs, in the order of the node's own, with an axis of size 1 for the direction. */
static void
add_direction (AnfOnnxNode *node, const Layer *layer, AnfNode *x, AnfNode **outputs)
{
  g_autoptr (AnfOnnxBody) body = anf_onnx_body_new (node, "step", NULL);
  g_autoptr (GPtrArray) args = LIST (body->frame.graph->node);
  g_autoptr (GPtrArray) results = NULL;
  guint n_states = layer->cell->n_states, n_sequences = ARG (ARG_LENGTHS) != NULL ? 2 : 1;
  gboolean is_reversed =
      layer->direction == 1 || g_str_equal (anf_onnx_string (node, "direction", ""), "reverse");

  for (guint i = 0; i < n_states; i++)
    g_ptr_array_add (args, initial_state (node, layer, i, x));
  for (guint i = 0; i < n_sequences; i++)
    {
      AnfNode *sequence = i == 0 ? project_inputs (node, layer, x) : step_mask (node, x);

      g_ptr_array_add (args, is_reversed ? anf_onnx_reverse_rows (node, sequence) : sequence);
    }
  add_step (&body->node, layer, args);
  results = anf_onnx_apply (
      node, &anf_op_foreach,
      ATTRS (INTEGER ("states", n_states), INTEGER ("sequences", n_sequences)), args, body);
  for (guint i = 0; i < results->len; i++)
    {
      guint output = i < n_states ? i + 1 : 0;
      AnfNode *value = results->pdata[i];

      if (!anf_onnx_wants (node, output))
        continue;
      if (output == 0 && is_reversed)
        value = anf_onnx_reverse_rows (node, value);
      /* An empty sequence ends in zeros, whatever it starts from. */
      if (output > 0 && n_sequences == 2)
        value = OP (where, OP (greater, lengths (node), SCALAR (ANF_DTYPE_INT64, 0)), value,
                    LIKE (value, 0));
      outputs[output] = OP (unsqueeze, value, VECTOR (output == 0));
    }
}

static AnfNode *
translate_layer (AnfOnnxNode *node, const Cell *cell)
{
  AnfNode *outputs[2][1 + MOST_STATES] = { { NULL } }, *x;
  Layer layer = { cell };

  if (!read_layer (node, &layer))
    return NULL;
  x = anf_onnx_move_axis (node, ARG (ARG_X), layer.is_batch_first, 0);
  for (; layer.direction < layer.n_directions; layer.direction++)
    add_direction (node, &layer, x, outputs[layer.direction]);
  for (guint i = 0; i <= cell->n_states; i++)
    {
      guint axis = i == 0; /* of the directions; the batch's is the next */

      if (outputs[1][i] != NULL)
        outputs[0][i] =
            OP_WITH (concat, ATTRS (INTEGER ("axis", axis)), outputs[0][i], outputs[1][i]);
      if (outputs[0][i] != NULL && layer.is_batch_first)
        outputs[0][i] = anf_onnx_move_axis (node, outputs[0][i], axis + 1, 0);
      anf_onnx_set_output (node, i, outputs[0][i]);
    }
  return outputs[0][0];
}

static AnfNode *
translate_gru (AnfOnnxNode *node)
{
  return translate_layer (node, &gru);
}

static AnfNode *
translate_lstm (AnfOnnxNode *node)
{
  return translate_layer (node, &lstm);
}

static AnfNode *
translate_rnn (AnfOnnxNode *node)
{
  return translate_layer (node, &rnn);
}

const AnfOnnxOp anf_onnx_recurrent_ops[] = {
  { "GRU", translate_gru },
  { "LSTM", translate_lstm },
  { "RNN", translate_rnn },
  { NULL },
};
