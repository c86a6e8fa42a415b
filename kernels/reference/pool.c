#include "kernels/reference/reference.h"

#include <math.h>

static double
pool_window (const AnfWindow *window, AnfPooling pooling, const AnfTensor *x, gint64 plane,
             const gint64 *out)
{
  const AnfWindowAxis *axes = window->axes;
  double value = pooling == ANF_POOL_MAX ? -INFINITY : 0, count = 1;
  AnfTaps taps[ANF_WINDOW_AXES];

  for (guint i = 0; i < ANF_WINDOW_AXES; i++)
    {
      taps[i] = anf_window_taps (&axes[i], out[i], 0, axes[i].input);
      count *= (double) anf_window_count (&axes[i], out[i], pooling);
    }
  for (gint64 d = taps[0].begin; d < taps[0].end; d++)
    for (gint64 h = taps[1].begin; h < taps[1].end; h++)
      for (gint64 w = taps[2].begin; w < taps[2].end; w++)
        {
          gint64 slice = plane * axes[0].input + anf_window_position (&axes[0], out[0], d);
          gint64 row = slice * axes[1].input + anf_window_position (&axes[1], out[1], h);
          double element = anf_tensor_get_real (x, row * axes[2].input
                                                       + anf_window_position (&axes[2], out[2], w));

          if (pooling != ANF_POOL_MAX)
            value += element;
          else if (element > value || isnan (element))
            value = element;
        }
  return pooling == ANF_POOL_MAX ? value : value / count;
}

void
anf_reference_pool (const AnfWindow *window, AnfPooling pooling, const AnfTensor *x,
                    AnfTensor *result)
{
  for (gint64 i = 0; i < result->n_elements; i++)
    {
      gint64 out[ANF_WINDOW_AXES], plane = i;

      for (guint axis = ANF_WINDOW_AXES; axis-- > 0;)
        {
          out[axis] = plane % window->axes[axis].output;
          plane /= window->axes[axis].output;
        }
      anf_tensor_set_real (result, i, pool_window (window, pooling, x, plane, out));
    }
}
