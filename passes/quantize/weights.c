#include "passes/quantize/weights.h"

#include "core/error.h"
#include "passes/conditions.h"
#include "passes/quantize/calibrators.h"
#include "passes/quantize/roles.h"

#include <float.h>
#include <math.h>

/* This leaves nearly all of 32 bits to the sum of the products, and is all that an f32 has. */
#define MOST_BIAS_STEPS 0x1p24

/* Gives FALSE if the weights have no axis of output channels. */
static gboolean
find_channel_axis (const AnfNode *product, guint arg, guint *axis)
{
  const AnfOp *op = anf_node_op (product);

  *axis = op == &anf_op_conv || anf_attrs_get_integer (product->attrs, "transB", 0) != 0 ? 0 : 1;
  return arg == 1 && (op != &anf_op_matmul || anf_node_arg (product, 1)->value->rank == 2);
}

/* The elements lie in runs of this length, which go round the channels. */
static gint64
run_length (const AnfGrid *grid, const AnfTensor *tensor)
{
  return grid->policy.is_per_channel
             ? anf_dims_product (tensor->rank - grid->axis - 1, tensor->dims + grid->axis + 1)
             : tensor->n_elements;
}

static void
measure_channels (const AnfGrid *grid, const AnfTensor *weights, AnfValueRange *ranges)
{
  const float *values = weights->data;
  gint64 length = run_length (grid, weights);

  for (gint64 run = 0; run * length < weights->n_elements; run++)
    {
      AnfValueRange *range = &ranges[run % grid->n_channels];

      for (gint64 i = run * length; i < (run + 1) * length; i++)
        *range = (AnfValueRange){ MIN (range->least, values[i]), MAX (range->most, values[i]) };
    }
}

AnfGrid *
anf_weights_grid (const AnfNode *product, guint arg, const AnfPolicy *policy, const AnfTensor *bias,
                  float input_scale)
{
  const AnfTensor *weights = anf_node_arg (product, arg)->value;
  g_autofree AnfValueRange *ranges = NULL;
  g_autofree double *finest = NULL;
  AnfPolicy own = *policy;
  AnfGrid *grid;
  guint axis;

  own.is_per_channel &= find_channel_axis (product, arg, &axis);
  grid = own.is_per_channel ? anf_grid_new (&own, axis, weights->dims[axis])
                            : anf_grid_new (&own, 0, 1);
  ranges = g_new0 (AnfValueRange, grid->n_channels);
  finest = g_new0 (double, grid->n_channels);
  measure_channels (grid, weights, ranges);
  /* The groups of a ConvTranspose share their scales. */
  for (gint64 i = 0; bias != NULL && i < bias->n_elements; i++)
    finest[i % grid->n_channels] =
        MAX (finest[i % grid->n_channels],
             fabs (anf_tensor_get_real (bias, i)) / input_scale / MOST_BIAS_STEPS);
  for (guint channel = 0; channel < grid->n_channels; channel++)
    anf_grid_fit (grid, channel, ranges[channel], finest[channel]);
  return grid;
}

AnfGrid *
anf_bias_grid (const AnfTensor *bias, const AnfGrid *input, const AnfGrid *weights)
{
  AnfPolicy policy = { ANF_BIAS_BITS, TRUE, weights->policy.is_per_channel,
                       input->policy.is_power_of_two && weights->policy.is_power_of_two,
                       weights->policy.rounding };
  AnfGrid *grid = policy.is_per_channel ? anf_grid_new (&policy, bias->rank - 1, bias->n_elements)
                                        : anf_grid_new (&policy, 0, 1);

  for (guint i = 0; i < grid->n_channels; i++)
    grid->scales[i] =
        CLAMP (input->scales[0] * weights->scales[i % weights->n_channels], FLT_MIN, FLT_MAX);
  return grid;
}

/* Only so many of a ConvTranspose's taps reach each output, on average. */
static double
share_of_taps (const AnfNode *product)
{
  const AnfAttr *strides = anf_attrs_find (product->attrs, "strides");

  return anf_node_op (product) == &anf_op_conv_transpose && strides != NULL
             ? 1.0 / (double) anf_dims_product (strides->length, strides->integers)
             : 1;
}

AnfTensor *
anf_measure_drift (const AnfNode *product, const AnfGrid *grid, const AnfTensor *integers,
                   GError **error)
{
  const AnfTensor *weights = anf_node_arg (product, 1)->value, *means = product->quant->means;
  gint64 groups = anf_attrs_get_integer (product->attrs, "group", 1), length, n_taps, n_outputs;
  AnfChannels outputs = { .groups = groups }, inputs = { .groups = groups };
  double share = share_of_taps (product);
  AnfTensor *drift;
  guint axis;

  if (anf_node_role (product) != ANF_QUANT_ROLE_PRODUCT || !find_channel_axis (product, 1, &axis)
      || means->n_elements != weights->dims[1 - axis] * (axis == 0 ? groups : 1))
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "'means' must have a number for each channel of a product's first input");
  outputs.in_columns = axis == 1;
  inputs.in_columns = axis == 0;
  n_outputs = weights->dims[axis] * (axis == 1 ? groups : 1);
  n_taps = anf_dims_product (weights->rank - 2, weights->dims + 2);
  length = run_length (grid, weights);
  drift = anf_tensor_new (ANF_DTYPE_FLOAT64, 1, &n_outputs, error);
  if (drift != NULL)
    memset (drift->data, 0, anf_tensor_bytes (drift));
  for (gint64 row = 0, i = 0; drift != NULL && row < weights->dims[0]; row++)
    for (gint64 column = 0; column < weights->dims[1]; column++)
      {
        double sum = 0;

        for (gint64 end = i + n_taps; i < end; i++)
          {
            guint channel = i / length % grid->n_channels;

            sum += (double) (anf_tensor_get_integer (integers, i) - grid->offsets[channel])
                       * grid->scales[channel]
                   - anf_tensor_get_real (weights, i);
          }
        ((double *) drift->data)[anf_channel_of (&outputs, weights->dims, row, column)] +=
            share * sum
            * anf_tensor_get_real (means, anf_channel_of (&inputs, weights->dims, row, column));
      }
  return drift;
}

AnfTensor *
anf_grid_quantize (const AnfGrid *grid, const AnfTensor *tensor, GError **error)
{
  g_autoptr (AnfTensor) result =
      anf_tensor_new (anf_grid_dtype (grid), tensor->rank, tensor->dims, error);
  const float *values = tensor->data;
  gint64 length = run_length (grid, tensor);

  for (gint64 run = 0; result != NULL && run * length < tensor->n_elements; run++)
    {
      guint channel = run % grid->n_channels;

      for (gint64 i = run * length; i < (run + 1) * length; i++)
        {
          double steps = anf_round (grid->policy.rounding, values[i] / grid->scales[channel])
                         + grid->offsets[channel];

          if (isnan (steps) || (result->dtype == ANF_DTYPE_INT32 && fabs (steps) > grid->max))
            return anf_fail_null (error, ANF_ERROR_INVALID,
                                  "%g does not fit in %u bits with a scale of %g; make the "
                                  "weights' scale larger",
                                  values[i], grid->policy.bits, grid->scales[channel]);
          anf_tensor_set_integer (result, i, (gint64) CLAMP (steps, grid->min, grid->max));
        }
    }
  return g_steal_pointer (&result);
}
