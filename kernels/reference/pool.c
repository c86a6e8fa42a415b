#include "kernels/reference/reference.h"

#include <math.h>

typedef struct
{
  double value;
  gint64 largest; /* where in the input the maximum first stands, or -1 */
} Pooled;

/* What element @index of the result pools. */
static Pooled
pool_window (const AnfWindow *window, AnfPooling pooling, const AnfTensor *x, gint64 index)
{
  const AnfWindowAxis *axes = window->axes;
  Pooled pooled = { pooling == ANF_POOL_MAX ? -INFINITY : 0, -1 };
  gint64 out[ANF_WINDOW_AXES], plane = index;
  AnfTaps taps[ANF_WINDOW_AXES];
  double count = 1;

  for (guint i = ANF_WINDOW_AXES; i-- > 0; plane /= axes[i].output)
    {
      out[i] = plane % axes[i].output;
      taps[i] = anf_window_taps (&axes[i], out[i], 0, axes[i].input);
      count *= (double) anf_window_count (&axes[i], out[i], pooling);
    }
  for (gint64 d = taps[0].begin; d < taps[0].end; d++)
    for (gint64 h = taps[1].begin; h < taps[1].end; h++)
      for (gint64 w = taps[2].begin; w < taps[2].end; w++)
        {
          gint64 slice = plane * axes[0].input + anf_window_position (&axes[0], out[0], d);
          gint64 row = slice * axes[1].input + anf_window_position (&axes[1], out[1], h);
          gint64 at = row * axes[2].input + anf_window_position (&axes[2], out[2], w);
          double element = anf_tensor_get_real (x, at);

          if (pooling != ANF_POOL_MAX)
            pooled.value += element;
          else if (pooled.largest < 0 || element > pooled.value
                   || (isnan (element) && !isnan (pooled.value)))
            pooled = (Pooled){ element, at };
        }
  if (pooling != ANF_POOL_MAX)
    pooled.value /= count;
  return pooled;
}

void
anf_reference_pool (const AnfWindow *window, AnfPooling pooling, const AnfTensor *x,
                    AnfTensor *result)
{
  for (gint64 i = 0; i < result->n_elements; i++)
    anf_dtype_store_nearest (result->dtype, result->data, i,
                             pool_window (window, pooling, x, i).value);
}

/* The same place in the same channel, counted with the first axis running fastest. */
static gint64
count_by_columns (const AnfWindowAxis *axes, gint64 at)
{
  gint64 within = 0, size = 1;

  for (guint i = ANF_WINDOW_AXES; i-- > 0; at /= axes[i].input)
    {
      within = within * axes[i].input + at % axes[i].input;
      size *= axes[i].input;
    }
  return at * size + within;
}

void
anf_reference_arg_max_pool (const AnfWindow *window, gboolean by_columns, const AnfTensor *x,
                            AnfTensor *result)
{
  for (gint64 i = 0; i < result->n_elements; i++)
    {
      gint64 at = pool_window (window, ANF_POOL_MAX, x, i).largest;

      anf_tensor_set_integer (result, i,
                              by_columns && at >= 0 ? count_by_columns (window->axes, at) : at);
    }
}
