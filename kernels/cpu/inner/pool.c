#include "kernels/cpu/inner/inner.h"

/* The part of a window that lies inside the image. */
typedef struct
{
  const float *first;
  gint64 n_rows, n_columns;
  gint64 row_stride, column_stride;
} Patch;

INLINE Vector
pool_channels (const Patch *patch, gint64 channel, guint n_lanes, const gboolean takes_max)
{
  Vector pooled = splat (takes_max ? -INFINITY : 0);
  Mask has_nan = { 0 };

  for (gint64 y = 0; y < patch->n_rows; y++)
    for (gint64 x = 0; x < patch->n_columns; x++)
      {
        Vector pixel = load (
            patch->first + y * patch->row_stride + x * patch->column_stride + channel, n_lanes);

        pooled = takes_max ? RAISE (pooled, pixel) : pooled + pixel;
        has_nan |= pixel != pixel; /* NOLINT(misc-redundant-expression) */
      }
  return takes_max ? choose (has_nan, splat (NAN), pooled) : pooled;
}

void
INNER (pool_row) (const AnfWindow *window, gint64 row, AnfPooling pooling, const float *x,
                  float *result)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  const gint64 n_channels = window->in_channels, y = row % height->output;
  const AnfTaps taps_y = anf_window_taps_inside (height, y);
  gint64 top = row / height->output * height->input + anf_window_position (height, y, taps_y.begin);

  for (gint64 column = 0; column < width->output; column++)
    {
      AnfTaps taps_x = anf_window_taps_inside (width, column);
      Patch patch = { x, taps_y.end - taps_y.begin, taps_x.end - taps_x.begin,
                      height->dilation * width->input * n_channels, width->dilation * n_channels };
      float *pooled = result + (row * width->output + column) * n_channels;
      float count = pooling == ANF_POOL_MAX ? 1
                                            : (float) (anf_window_count (height, y, pooling)
                                                       * anf_window_count (width, column, pooling));

      if (patch.n_rows > 0 && patch.n_columns > 0)
        patch.first +=
            (top * width->input + anf_window_position (width, column, taps_x.begin)) * n_channels;
      for (gint64 channel = 0; channel < n_channels; channel += LANES)
        {
          guint n_lanes = MIN (n_channels - channel, LANES);

          store (pooled + channel,
                 pooling == ANF_POOL_MAX ? pool_channels (&patch, channel, n_lanes, TRUE)
                                         : pool_channels (&patch, channel, n_lanes, FALSE) / count,
                 n_lanes);
        }
    }
}
