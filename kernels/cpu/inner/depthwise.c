/* A stretch of a row's pixels is summed at once, a vector of channels at a time. */
#include "kernels/cpu/inner/inner.h"

#define STRETCH 7

/* Of the windows that have code for their own width and stride. */
#define MOST_SIDE 7
#define MOST_SPAN (2 * (STRETCH - 1) + MOST_SIDE)

#define CHANNELS_AT_ONCE 1024
static const float zeros[CHANNELS_AT_ONCE];

typedef struct
{
  const AnfWindowAxis *height, *width;
  gint64 n_channels;
  gint64 y;           /* of the result */
  const float *image; /* of the input */
  const float *packed;
  AnfEpilogue epilogue;
  float *result;

  /* Of the stretch that is being summed. */
  gint64 first_x, n_pixels;
  gint64 first_channel;
  gint64 element; /* its first in the result */
} Row;

/* Padding is read as zeros, since a weight that is not finite makes NaN of those. */
INLINE const float *
find_pixel (const Row *row, gint64 y, gint64 x)
{
  return (guint64) y < (guint64) row->height->input && (guint64) x < (guint64) row->width->input
             ? row->image + (y * row->width->input + x) * row->n_channels + row->first_channel
             : zeros;
}

INLINE void
finish (const Row *row, gint64 channel, guint n_lanes, const Vector sums[STRETCH])
{
  UNROLLED for (guint i = 0; i < STRETCH; i++) if (i < row->n_pixels)
  {
    gint64 filter = row->first_channel + channel,
           element = row->element + i * row->n_channels + filter;

    store (row->result + element,
           apply_epilogue (&row->epilogue, sums[i], filter, element, n_lanes), n_lanes);
  }
}

/* Each pixel is loaded once for all the taps of a row that read it. */
INLINE void
sum_channels (const Row *row, const float *pixels[MOST_SIDE][MOST_SPAN], gint64 channel,
              guint n_lanes, const guint side, const guint stride)
{
  const float *weights = row->packed + row->first_channel + channel;
  Vector sums[STRETCH] = { 0 }, taps[MOST_SIDE];

  for (gint64 tap_y = 0; tap_y < row->height->kernel; tap_y++)
    {
      UNROLLED for (guint tap = 0; tap < side; tap++, weights += row->n_channels) taps[tap] =
          load (weights, n_lanes);
      UNROLLED for (guint x = 0; x < (STRETCH - 1) * stride + side; x++)
      {
        Vector pixel = load (pixels[tap_y][x] + channel, n_lanes);

        UNROLLED for (guint i = 0; i < STRETCH; i++) if (x - i * stride < side) sums[i] +=
            pixel * taps[x - i * stride];
      }
    }
  finish (row, channel, n_lanes, sums);
}

INLINE void
sum_sized (const Row *row, gint64 n_channels, const guint side, const guint stride)
{
  const float *pixels[MOST_SIDE][MOST_SPAN];
  gint64 left = anf_window_position (row->width, row->first_x, 0), channel = 0;

  for (gint64 tap_y = 0; tap_y < row->height->kernel; tap_y++)
    UNROLLED for (guint x = 0; x < (STRETCH - 1) * stride + side; x++) pixels[tap_y][x] =
        find_pixel (row, anf_window_position (row->height, row->y, tap_y), left + x);
  for (; channel + LANES <= n_channels; channel += LANES)
    sum_channels (row, pixels, channel, LANES, side, stride);
  if (channel < n_channels)
    sum_channels (row, pixels, channel, n_channels - channel, side, stride);
}

INLINE void
sum_any (const Row *row, gint64 n_channels)
{
  for (gint64 channel = 0; channel < n_channels; channel += LANES)
    {
      guint n_lanes = MIN (n_channels - channel, LANES);
      const float *weights = row->packed + row->first_channel + channel;
      Vector sums[STRETCH] = { 0 };

      for (gint64 tap_y = 0; tap_y < row->height->kernel; tap_y++)
        for (gint64 tap_x = 0; tap_x < row->width->kernel; tap_x++, weights += row->n_channels)
          UNROLLED for (guint i = 0; i < STRETCH; i++) sums[i] +=
              load (weights, n_lanes)
              * load (find_pixel (row, anf_window_position (row->height, row->y, tap_y),
                                  anf_window_position (row->width, row->first_x + i, tap_x))
                          + channel,
                      n_lanes);
      finish (row, channel, n_lanes, sums);
    }
}

INLINE void
sum_stretch (const Row *row, gint64 n_channels)
{
  const AnfWindowAxis *width = row->width;

  UNROLLED for (guint side = 3; side <= MOST_SIDE; side += 2)
      UNROLLED for (guint stride = 1; stride <= 2;
                    stride++) if (width->kernel == side && width->stride == stride
                                  && width->dilation == 1 && row->height->kernel <= MOST_SIDE)
  {
    sum_sized (row, n_channels, side, stride);
    return;
  }
  sum_any (row, n_channels);
}

void
INNER (depthwise_row) (const AnfWindow *window, gint64 number, const float *x, const float *packed,
                       const AnfEpilogue *epilogue, float *result)
{
  const AnfWindowAxis height = window->axes[1], width = window->axes[2];
  const gint64 n_channels = window->in_channels;
  Row row = { &height,
              &width,
              n_channels,
              number % height.output,
              x + number / height.output * height.input * width.input * n_channels,
              packed,
              *epilogue,
              result };

  for (; row.first_x < width.output; row.first_x += STRETCH)
    {
      row.n_pixels = MIN (width.output - row.first_x, STRETCH);
      row.element = (number * width.output + row.first_x) * n_channels;
      for (row.first_channel = 0; row.first_channel < n_channels;
           row.first_channel += CHANNELS_AT_ONCE)
        sum_stretch (&row, MIN (n_channels - row.first_channel, CHANNELS_AT_ONCE));
    }
}
