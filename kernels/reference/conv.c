#include "kernels/reference/reference.h"

#include "kernels/reference/lanes.h"
#include "kernels/reference/walk.h"

/* A task does this many output pixels at once, so that the innermost loop vectorises. */
#define PIXELS 16

typedef struct
{
  const AnfWindow *window;
  gint64 n_pixels;
  gint64 n_taps;
  gint64 depth; /* the weights of one filter */
  gint64 n_blocks;
  gint64 n_tasks;

  const AnfTensor *x;
  const double *weights;
  const AnfTensor *bias;
  AnfTensor *result;
} Conv;

static Conv
divide_work (const AnfWindow *window)
{
  Conv conv = { window, .n_pixels = 1, .n_taps = 1 };

  for (guint i = 0; i < ANF_WINDOW_AXES; i++)
    {
      conv.n_pixels *= window->axes[i].output;
      conv.n_taps *= window->axes[i].kernel;
    }
  conv.depth = window->in_channels / window->groups * conv.n_taps;
  conv.n_blocks = (conv.n_pixels + PIXELS - 1) / PIXELS;
  conv.n_tasks = window->batch * window->groups * conv.n_blocks;
  return conv;
}

/* The offset within a channel that @tap reads for @pixel, or -1 in the padding. */
static gint64
input_offset (const AnfWindow *window, gint64 pixel, gint64 tap)
{
  gint64 offset = 0, stride = 1;

  for (guint i = ANF_WINDOW_AXES; i-- > 0;)
    {
      const AnfWindowAxis *axis = &window->axes[i];
      gint64 position = anf_window_position (axis, pixel % axis->output, tap % axis->kernel);

      if (position < 0 || position >= axis->input)
        return -1;
      offset += position * stride;
      stride *= axis->input;
      pixel /= axis->output;
      tap /= axis->kernel;
    }
  return offset;
}

/* Fills patches[channel][tap][pixel] for one group of one image. */
static void
gather_patches (const Conv *conv, gint64 image_group, gint64 first_pixel, double *patches)
{
  const AnfWindow *window = conv->window;
  gint64 n_channels = window->in_channels / window->groups;
  gint64 plane = window->axes[0].input * window->axes[1].input * window->axes[2].input;

  for (gint64 tap = 0; tap < conv->n_taps; tap++)
    for (gint64 p = 0; p < PIXELS; p++)
      {
        gint64 offset =
            first_pixel + p < conv->n_pixels ? input_offset (window, first_pixel + p, tap) : -1;

        for (gint64 channel = 0; channel < n_channels; channel++)
          patches[(channel * conv->n_taps + tap) * PIXELS + p] =
              offset < 0 ? 0
                         : anf_tensor_get_real (
                             conv->x, (image_group * n_channels + channel) * plane + offset);
      }
}

static void
convolve_block (gint64 task, double *patches, gpointer data)
{
  const Conv *conv = data;
  const AnfWindow *window = conv->window;
  gint64 image_group = task / conv->n_blocks, first_pixel = task % conv->n_blocks * PIXELS;
  gint64 n_filters = window->out_channels / window->groups;
  gint64 depth = conv->depth;

  gather_patches (conv, image_group, first_pixel, patches);
  for (gint64 plane = image_group * n_filters; plane < (image_group + 1) * n_filters; plane++)
    {
      gint64 filter = plane % window->out_channels;
      double bias = conv->bias != NULL ? anf_tensor_get_real (conv->bias, filter) : 0;
      double sums[PIXELS] = { 0 };

      for (gint64 k = 0; k < depth; k++)
#pragma GCC unroll 16
        for (gint64 p = 0; p < PIXELS; p++)
          sums[p] += conv->weights[filter * depth + k] * patches[k * PIXELS + p];
      for (gint64 p = 0; p < PIXELS && first_pixel + p < conv->n_pixels; p++)
        anf_tensor_set_real (conv->result, plane * conv->n_pixels + first_pixel + p,
                             sums[p] + bias);
    }
}

/* The weights as doubles, and then the tasks' patches. */
gint64
anf_reference_conv_scratch (const AnfWindow *window)
{
  Conv conv = divide_work (window);

  return (window->out_channels * conv.depth + anf_lanes_length (conv.n_tasks, conv.depth * PIXELS))
         * (gint64) sizeof (double);
}

void
anf_reference_conv (const AnfWindow *window, const AnfTensor *x, const AnfTensor *weights,
                    const AnfTensor *bias, gpointer scratch, AnfTensor *result)
{
  Conv conv = divide_work (window);
  double *wide = scratch;

  anf_widen (weights, wide);
  conv.x = x;
  conv.weights = wide;
  conv.bias = bias;
  conv.result = result;
  anf_lanes_run (conv.n_tasks, conv.depth * PIXELS, wide + weights->n_elements, convolve_block,
                 &conv);
}
