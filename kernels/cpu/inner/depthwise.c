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
  AnfWindowAxis height, width;
  gint64 n_channels;
  gint64 y;           /* of the result */
  const float *image; /* of the input */
  const float *packed;
  const float *bias, *addend;
  Bounds bounds;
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
  return (guint64) y < (guint64) row->height.input && (guint64) x < (guint64) row->width.input
             ? row->image + (y * row->width.input + x) * row->n_channels + row->first_channel
             : zeros;
}

#define EACH_PIXEL UNROLLED for (guint i = 0; i < STRETCH; i++) if (i < n_pixels)

INLINE void
finish_pixels (const Row *row, gint64 channel, guint n_lanes, gint64 n_pixels, Vector sums[STRETCH])
{
  const gint64 filter = row->first_channel + channel, stride = row->n_channels;
  const Vector bias = load_bias (row->bias, filter, n_lanes);
  float *result = row->result + row->element + filter;

  EACH_PIXEL sums[i] += bias;
  if (row->addend != NULL)
    EACH_PIXEL sums[i] += load (row->addend + row->element + filter + i * stride, n_lanes);
  EACH_PIXEL store (result + i * stride, keep_within (row->bounds, sums[i]), n_lanes);
}

INLINE void
finish (const Row *row, gint64 channel, guint n_lanes, Vector sums[STRETCH])
{
  if (G_LIKELY (row->n_pixels == STRETCH))
    finish_pixels (row, channel, n_lanes, STRETCH, sums);
  else
    finish_pixels (row, channel, n_lanes, row->n_pixels, sums);
}

/* Each pixel is loaded once for all the taps of a row that read it. */
INLINE void
sum_channels (const Row *row, const float *pixels[MOST_SIDE][MOST_SPAN], gint64 channel,
              guint n_lanes, const guint side, const guint stride)
{
  const float *weights = row->packed + row->first_channel + channel;
  Vector sums[STRETCH] = { 0 }, taps[MOST_SIDE];

  for (gint64 tap_y = 0; tap_y < row->height.kernel; tap_y++)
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
  const guint span = (STRETCH - 1) * stride + side;
  const float *pixels[MOST_SIDE][MOST_SPAN];
  gint64 left = anf_window_position (&row->width, row->first_x, 0), channel = 0;
  gint64 first_inside = CLAMP (-left, 0, span),
         end_inside = CLAMP (row->width.input - left, first_inside, span);

  for (gint64 tap_y = 0; tap_y < row->height.kernel; tap_y++)
    {
      const float *pixel =
          find_pixel (row, anf_window_position (&row->height, row->y, tap_y), left + first_inside);

      if (pixel != zeros && end_inside - first_inside == span)
        UNROLLED for (guint x = 0; x < span; x++) pixels[tap_y][x] = pixel + x * row->n_channels;
      else
        for (gint64 x = 0; x < span; x++)
          pixels[tap_y][x] = pixel != zeros && x >= first_inside && x < end_inside
                                 ? pixel + (x - first_inside) * row->n_channels
                                 : zeros;
    }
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

      for (gint64 tap_y = 0; tap_y < row->height.kernel; tap_y++)
        for (gint64 tap_x = 0; tap_x < row->width.kernel; tap_x++, weights += row->n_channels)
          UNROLLED for (guint i = 0; i < STRETCH; i++) sums[i] +=
              load (weights, n_lanes)
              * load (find_pixel (row, anf_window_position (&row->height, row->y, tap_y),
                                  anf_window_position (&row->width, row->first_x + i, tap_x))
                          + channel,
                      n_lanes);
      finish (row, channel, n_lanes, sums);
    }
}

/* A @side of 0 stands for any window. */
INLINE void
sum_row (Row row, gint64 first_element, const guint side, const guint stride)
{
  for (row.first_x = 0; row.first_x < row.width.output; row.first_x += STRETCH)
    for (row.first_channel = 0; row.first_channel < row.n_channels;
         row.first_channel += CHANNELS_AT_ONCE)
      {
        gint64 n_channels = MIN (row.n_channels - row.first_channel, CHANNELS_AT_ONCE);

        row.n_pixels = MIN (row.width.output - row.first_x, STRETCH);
        row.element = first_element + row.first_x * row.n_channels;
        if (side > 0)
          sum_sized (&row, n_channels, side, stride);
        else
          sum_any (&row, n_channels);
      }
}

void
INNER (depthwise_row) (const AnfWindow *window, gint64 number, const float *x, const float *packed,
                       const AnfEpilogue *epilogue, float *result)
{
  const AnfWindowAxis height = window->axes[1], width = window->axes[2];
  const gint64 n_channels = window->in_channels, first = number * width.output * n_channels;
  const Row row = { height,
                    width,
                    n_channels,
                    number % height.output,
                    x + number / height.output * height.input * width.input * n_channels,
                    packed,
                    epilogue->bias,
                    epilogue->addend,
                    find_bounds (epilogue),
                    result };
  const gint64 side = width.dilation == 1 && height.kernel <= MOST_SIDE ? width.kernel : 0;

  if (side == 3 && width.stride == 1)
    sum_row (row, first, 3, 1);
  else if (side == 3 && width.stride == 2)
    sum_row (row, first, 3, 2);
  else if (side == 5 && width.stride == 1)
    sum_row (row, first, 5, 1);
  else if (side == 5 && width.stride == 2)
    sum_row (row, first, 5, 2);
  else if (side == 7 && width.stride == 1)
    sum_row (row, first, 7, 1);
  else
    sum_row (row, first, 0, 0);
}
