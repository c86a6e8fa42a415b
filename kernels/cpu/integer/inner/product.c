/* Gathering a convolution's patches as rows, and multiplying rows by a panel of filters. */
#include "kernels/cpu/integer/inner/tile.h"

void
INNER (multiply_panel) (const AnfPanelProduct *product)
{
  if (!HAS_VNNI)
    multiply_rows (product, BY_CROSSING);
  else if (product->takes_bytes)
    multiply_rows (product, BY_BYTES);
  else
    multiply_rows (product, BY_WORDS);
}

typedef struct
{
  const guint8 *end; /* of the input */
  guint8 flip;
  guint8 zero;
} Reader;

/* These write whole vectors, from element @at of @row on. */
INLINE void
put_vector (Reader reader, Bytes x, const gboolean as_bytes, guint8 *row, gint64 at)
{
  if (as_bytes)
    *(Bytes *) (row + at) = x ^ reader.flip;
  else
    *(Words *) (row + 2 * at) = widen (x ^ reader.flip) - reader.zero;
}

INLINE void
put_padding (Reader reader, gint64 length, const gboolean as_bytes, guint8 *row, gint64 at)
{
  for (gint64 i = 0; i < length; i += PANEL)
    put_vector (reader, (Bytes){ 0 } + (guint8) (reader.zero ^ reader.flip), as_bytes, row, at + i);
}

INLINE void
put_run (Reader reader, const guint8 *from, gint64 length, const gboolean as_bytes, guint8 *row,
         gint64 at)
{
  if (G_LIKELY (reader.end - from >= length + PANEL))
    {
      gint64 i = 0;

      for (; i + 4 * PANEL <= length; i += 4 * PANEL)
        {
          /* What the next stretch will want. */
          __builtin_prefetch (from + i + ANF_BLOCK_DEPTH, 0, 2);
          UNROLLED for (gint64 j = 0; j < 4 * PANEL; j += PANEL)
              put_vector (reader, *(const Bytes *) (from + i + j), as_bytes, row, at + i + j);
        }
      for (; i < length; i += PANEL)
        put_vector (reader, *(const Bytes *) (from + i), as_bytes, row, at + i);
    }
  else
    for (gint64 i = 0; i < length; i += PANEL)
      {
        Bytes last = { 0 };

        memcpy (&last, from + i, MIN (length - i, PANEL));
        put_vector (reader, last, as_bytes, row, at + i);
      }
}

/* The same stretch of each pixel's patch. */
typedef struct
{
  AnfWindowAxis height, width;
  gboolean is_transposed;
  gboolean joins_taps; /* those of a row are neighbours in memory */
  gint64 n_channels, pixel_stride, row_stride;
  gint64 tap_y, tap_x, channel; /* where it begins */
  gint64 depth;
} Stretch;

INLINE void
gather_anywhere (const Stretch *stretch, Reader reader, const guint8 *image, Place place,
                 const gboolean as_bytes, guint8 *row)
{
  const AnfWindowAxis *width = &stretch->width;
  gint64 tap_y = stretch->tap_y, tap_x = stretch->tap_x, channel = stretch->channel;

  for (gint64 done = 0, length; done < stretch->depth; done += length, channel = 0)
    {
      gint64 y = find_source (&stretch->height, stretch->is_transposed, place.row, tap_y);
      gint64 x = find_source (width, stretch->is_transposed, place.column, tap_x);
      gint64 n_taps =
          stretch->joins_taps && x >= 0 ? MIN (width->kernel - tap_x, width->input - x) : 1;

      length = MIN (n_taps * stretch->n_channels - channel, stretch->depth - done);
      if (y < 0 || x < 0)
        put_padding (reader, length, as_bytes, row, done);
      else
        put_run (reader, image + y * stretch->row_stride + x * stretch->pixel_stride + channel,
                 length, as_bytes, row, done);
      tap_x += n_taps;
      if (tap_x == width->kernel)
        tap_x = 0, tap_y++;
    }
}

/* Where the taps are joined and the window is whole, each of its rows is one run. */
INLINE void
gather_inside (const Stretch *stretch, Reader reader, const guint8 *corner, const gboolean as_bytes,
               guint8 *row)
{
  const gint64 run = stretch->width.kernel * stretch->n_channels, depth = stretch->depth;
  const gint64 stride = stretch->height.dilation * stretch->row_stride;
  gint64 skipped = stretch->tap_x * stretch->n_channels + stretch->channel,
         at = stretch->tap_y * stride;

  for (gint64 done = 0; done < depth; done += run - skipped, skipped = 0, at += stride)
    put_run (reader, corner + at + skipped, MIN (run - skipped, depth - done), as_bytes, row, done);
}

INLINE void
gather_rows (const AnfPixels *pixels, gint64 group, gint64 first, gint64 depth,
             const gboolean as_bytes, guint8 *row)
{
  const AnfWindow *window = pixels->window;
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  const gint64 n_channels = window->in_channels / window->groups, tap = first / n_channels;
  const Stretch stretch = {
    *height,
    *width,
    pixels->is_transposed,
    .joins_taps = !pixels->is_transposed
                  && (width->kernel == 1 || (window->groups == 1 && width->dilation == 1)),
    .n_channels = n_channels,
    .pixel_stride = window->in_channels,
    .row_stride = width->input * window->in_channels,
    .tap_y = tap / width->kernel,
    .tap_x = tap % width->kernel,
    .channel = first % n_channels,
    .depth = depth,
  };
  const gint64 image_stride = height->input * stretch.row_stride;
  const guint8 *data = pixels->x.data;
  const Reader reader = { data + window->batch * image_stride, anf_grid_flip (&pixels->x.grid),
                          anf_grid_unsigned_zero (&pixels->x.grid) };
  Place place = find_place (window, pixels->first);

  for (gint64 n = pixels->count; n > 0; n--, row += ANF_GATHERED_STRIDE)
    {
      const guint8 *image = data + place.image * image_stride + group * n_channels;
      gint64 y = find_whole_window (&stretch.height, place.row);
      gint64 x = find_whole_window (&stretch.width, place.column);

      if (stretch.joins_taps && y >= 0 && x >= 0)
        gather_inside (&stretch, reader, image + y * stretch.row_stride + x * stretch.pixel_stride,
                       as_bytes, row);
      else
        gather_anywhere (&stretch, reader, image, place, as_bytes, row);
      put_padding (reader, 1, as_bytes, row, depth);
      advance_place (window, &place);
    }
  if (pixels->is_transposed)
    {
      put_padding (reader, depth, as_bytes, row, 0);
      put_padding (reader, 1, as_bytes, row, depth);
    }
}

/* Each row ends in a vector of zeros. */
static void
note_excess (guint8 *row, gint64 n_rows, gint64 depth)
{
  typedef guint64 StepPairs VECTOR (4 * LANES);

  for (; n_rows > 0; n_rows--, row += ANF_GATHERED_STRIDE)
    {
      Lanes excess = { 0 };

      for (gint64 i = 0; i < depth; i += PANEL)
        {
          StepPairs x = *(const StepPairs *) (row + 2 * i);

          excess = dot_words (excess, (Lanes) x, (Lanes) (x >> 32));
        }
      *(Step *) (row + ANF_EXCESS_AT) = add_even_lanes (excess);
    }
}

void
INNER (gather) (const AnfPixels *pixels, gint64 group, gint64 first, gint64 depth,
                gboolean as_bytes, guint8 *rows)
{
  if (HAS_VNNI && as_bytes)
    gather_rows (pixels, group, first, depth, TRUE, rows);
  else
    gather_rows (pixels, group, first, depth, FALSE, rows);
  if (!HAS_VNNI)
    note_excess (rows, pixels->count + pixels->is_transposed, depth);
}
