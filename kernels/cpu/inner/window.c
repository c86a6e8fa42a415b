#include "kernels/cpu/inner/inner.h"

/* The offset of the input pixel that a tap reads for a pixel of @row, or -1 in the padding. */
INLINE gint64
input_offset (const AnfWindow *window, gint64 row, gint64 column, gint64 tap_y, gint64 tap_x)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  gint64 y = anf_window_position (height, row % height->output, tap_y);
  gint64 x = anf_window_position (width, column, tap_x);

  if (y < 0 || y >= height->input || x < 0 || x >= width->input)
    return -1;
  return ((row / height->output * height->input + y) * width->input + x) * window->in_channels;
}

void
INNER (depthwise_row) (const AnfWindow *window, gint64 row, const float *x, const float *packed,
                       const AnfEpilogue *epilogue, float *result)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  gint64 n_channels = window->in_channels;

  for (gint64 column = 0; column < width->output; column++)
    {
      gint64 pixel = (row * width->output + column) * n_channels;
      float *restrict sums = result + pixel;
      const float *weights = packed;

      memset (sums, 0, n_channels * sizeof (float));
      for (gint64 tap_y = 0; tap_y < height->kernel; tap_y++)
        for (gint64 tap_x = 0; tap_x < width->kernel; tap_x++, weights += n_channels)
          {
            gint64 offset = input_offset (window, row, column, tap_y, tap_x);

            for (gint64 c = 0; c < n_channels; c++)
              sums[c] += (offset >= 0 ? x[offset + c] : 0) * weights[c];
          }
      for (gint64 c = 0; c < n_channels; c += LANES)
        {
          guint n_lanes = MIN (n_channels - c, LANES);

          store (sums + c,
                 apply_epilogue (epilogue, load (sums + c, n_lanes), c, pixel + c, n_lanes),
                 n_lanes);
        }
    }
}

INLINE void
pool_pixel (AnfPooling pooling, gint64 n_channels, const float *restrict pixel,
            float *restrict pooled)
{
  if (pooling == ANF_POOL_MAX)
    for (gint64 c = 0; c < n_channels; c++)
      pooled[c] = (pixel[c] > pooled[c]) | (isnan (pixel[c]) != 0) ? pixel[c] : pooled[c];
  else
    for (gint64 c = 0; c < n_channels; c++)
      pooled[c] += pixel[c];
}

void
INNER (pool_row) (const AnfWindow *window, gint64 row, AnfPooling pooling, const float *x,
                  float *result)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  AnfTaps taps_y = anf_window_taps (height, row % height->output, 0, height->input);
  gint64 n_channels = window->in_channels;

  for (gint64 column = 0; column < width->output; column++)
    {
      AnfTaps taps_x = anf_window_taps (width, column, 0, width->input);
      float *pooled = result + (row * width->output + column) * n_channels;

      for (gint64 c = 0; c < n_channels; c++)
        pooled[c] = pooling == ANF_POOL_MAX ? -INFINITY : 0;
      for (gint64 tap_y = taps_y.begin; tap_y < taps_y.end; tap_y++)
        for (gint64 tap_x = taps_x.begin; tap_x < taps_x.end; tap_x++)
          pool_pixel (pooling, n_channels, x + input_offset (window, row, column, tap_y, tap_x),
                      pooled);
      if (pooling != ANF_POOL_MAX)
        {
          float count = (float) (anf_window_count (height, row % height->output, pooling)
                                 * anf_window_count (width, column, pooling));

          for (gint64 c = 0; c < n_channels; c++)
            pooled[c] /= count;
        }
    }
}
