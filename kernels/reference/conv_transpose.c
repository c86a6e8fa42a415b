#include "kernels/reference/reference.h"

#include "core/error.h"
#include "core/pool.h"
#include "kernels/reference/walk.h"

typedef struct
{
  const AnfWindow *window;
  const double *x;
  const AnfTensor *weights;
  const AnfTensor *bias;
  AnfTensor *result;
  gint out_of_memory;
} Deconv;

/* Adds what one tap spreads from a channel of the input over a channel of the output. */
static void
spread_tap (const AnfWindowAxis *axes, gint64 tap, double weight, const double *in, double *sums)
{
  gint64 first[ANF_WINDOW_AXES];
  AnfTaps from[ANF_WINDOW_AXES];

  for (guint i = ANF_WINDOW_AXES; i-- > 0; tap /= axes[i].kernel)
    {
      /* For one tap, the input's positions are a window that is dilated by the stride. */
      AnfWindowAxis inputs = { .kernel = axes[i].input, .dilation = axes[i].stride };

      first[i] = anf_window_position (&axes[i], 0, tap % axes[i].kernel);
      from[i] = anf_window_taps (&inputs, 0, -first[i], axes[i].output - first[i]);
    }
  for (gint64 d = from[0].begin; d < from[0].end; d++)
    for (gint64 h = from[1].begin; h < from[1].end; h++)
      {
        gint64 row =
            (first[0] + d * axes[0].stride) * axes[1].output + first[1] + h * axes[1].stride;

        for (gint64 w = from[2].begin; w < from[2].end; w++)
          sums[row * axes[2].output + first[2] + w * axes[2].stride] +=
              weight * in[(d * axes[1].input + h) * axes[2].input + w];
      }
}

static void
compute_plane (gint64 plane, gpointer data)
{
  Deconv *deconv = data;
  const AnfWindow *window = deconv->window;
  const AnfWindowAxis *axes = window->axes;
  gint64 n_channels = window->in_channels / window->groups,
         n_filters = window->out_channels / window->groups;
  gint64 n_inputs = axes[0].input * axes[1].input * axes[2].input;
  gint64 n_taps = anf_tensor_stride (deconv->weights, 1),
         n_outputs = anf_tensor_stride (deconv->result, 1);
  gint64 first = plane / n_filters * n_channels;
  double bias =
      deconv->bias != NULL ? anf_tensor_get_real (deconv->bias, plane % window->out_channels) : 0;
  g_autofree double *sums = anf_alloc (n_outputs * sizeof (double), NULL);

  if (sums == NULL)
    {
      g_atomic_int_set (&deconv->out_of_memory, TRUE);
      return;
    }
  memset (sums, 0, n_outputs * sizeof (double));
  for (gint64 source = first; source < first + n_channels; source++)
    {
      gint64 filter = source % window->in_channels * n_filters + plane % n_filters;

      for (gint64 tap = 0; tap < n_taps; tap++)
        spread_tap (axes, tap, anf_tensor_get_real (deconv->weights, filter * n_taps + tap),
                    deconv->x + source * n_inputs, sums);
    }
  for (gint64 i = 0; i < n_outputs; i++)
    anf_tensor_set_real (deconv->result, plane * n_outputs + i, sums[i] + bias);
}

gboolean
anf_reference_conv_transpose (const AnfWindow *window, const AnfTensor *x, const AnfTensor *weights,
                              const AnfTensor *bias, AnfTensor *result, GError **error)
{
  g_autofree double *wide_x = anf_widen (x, error);
  Deconv deconv = { window, wide_x, weights, bias, result };

  if (wide_x == NULL)
    return FALSE;
  anf_parallel_for (window->batch * window->out_channels, compute_plane, &deconv);
  return !deconv.out_of_memory
         || anf_fail (error, ANF_ERROR_MEMORY, "not enough memory for the convolution's sums");
}
