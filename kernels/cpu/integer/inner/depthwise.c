/* A depthwise convolution's sums. The channels fill the vectors, and a step is two taps. */
#include "kernels/cpu/integer/inner/inner.h"

#define MOST_TAPS 32

typedef struct
{
  const guint8 *sources[MOST_TAPS];
  gint64 first; /* even */
  gint64 count;
  gint64 shift; /* is added to each source */
} Taps;

INLINE void
add_panel (const guint8 *const *sources, gint64 n_taps, gint64 channel, guint16 flip,
           const Lanes *weights, const Lanes *start, Lanes *sums)
{
  Lanes held[2] = { start[0], start[1] };

  for (gint64 tap = 0; tap < n_taps; tap += 2)
    UNROLLED for (guint v = 0; v < 2; v++)
    {
      gint64 at = channel + v * LANES;

      held[v] = dot_words (held[v],
                           (Lanes) (load_pairs (sources[tap] + at, sources[tap + 1] + at) ^ flip),
                           weights[tap + v]);
    }
  sums[0] = held[0];
  sums[1] = held[1];
}

/* For the last channels, past which nothing may be read. */
static void
add_part (const Taps *taps, gint64 channel, gint64 n_channels, guint16 flip, const Lanes *weights,
          const Lanes *start, Lanes *sums)
{
  guint8 copies[MOST_TAPS][PANEL] = { { 0 } };
  const guint8 *sources[MOST_TAPS];

  for (gint64 tap = 0; tap < MOST_TAPS; tap++)
    sources[tap] = copies[tap];
  for (gint64 tap = 0; tap < taps->count; tap++)
    memcpy (copies[tap], taps->sources[tap] + taps->shift + channel, n_channels);
  add_panel (sources, taps->count, 0, flip, weights, start, sums);
}

/* The taps from @taps->first on. Those in the padding read @padding. One that evens the count has
 * weights of 0. */
INLINE void
find_taps (const AnfPixels *pixels, Place place, gint64 first_channel, const guint8 *padding,
           Taps *taps)
{
  const AnfWindow *window = pixels->window;
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  const guint8 *data = (const guint8 *) pixels->x.data + first_channel;
  gint64 tap_y = taps->first > 0 ? taps->first / width->kernel : 0;
  gint64 tap_x = taps->first - tap_y * width->kernel, i = 0;

  for (; i < taps->count; tap_y++, tap_x = 0)
    {
      gint64 y = find_source (height, pixels->is_transposed, place.row, tap_y);
      gint64 row = (place.image * height->input + y) * width->input;

      for (; tap_x < width->kernel && i < taps->count; tap_x++)
        {
          gint64 x = find_source (width, pixels->is_transposed, place.column, tap_x);

          taps->sources[i++] = y < 0 || x < 0 ? padding : data + (row + x) * window->in_channels;
        }
    }
  if (i % 2 != 0)
    taps->sources[i] = taps->sources[0];
  taps->shift = 0;
}

/* Where the window is whole, the taps lie at the same distances as for any other pixel. */
INLINE gboolean
move_taps (const AnfPixels *pixels, Place place, gint64 *corner, Taps *taps)
{
  const AnfWindow *window = pixels->window;
  gint64 y = find_whole_window (&window->axes[1], place.row), before = *corner;
  gint64 x = find_whole_window (&window->axes[2], place.column);

  *corner = y < 0 || x < 0 ? -1
                           : ((place.image * window->axes[1].input + y) * window->axes[2].input + x)
                                 * window->in_channels;
  if (before < 0 || *corner < 0)
    return FALSE;
  taps->shift += *corner - before;
  return TRUE;
}

void
INNER (sum_depthwise) (const AnfPixels *pixels, const AnfPacked *packed, const AnfSums *sums)
{
  const guint16 flip = anf_grid_flip (&pixels->x.grid);
  const guint32 zero = anf_grid_unsigned_zero (&pixels->x.grid);
  const gint64 n_filters = sums->n_filters, panel_bytes = packed->panel_bytes;
  const gint8 *panels = anf_packed_panel (packed, sums->first_filter / PANEL);
  Place place = find_place (pixels->window, pixels->first);
  Lanes start[ANF_BLOCK_FILTERS / LANES];
  guint8 padding[ANF_BLOCK_FILTERS];
  const gboolean can_move = !pixels->is_transposed && packed->depth <= MOST_TAPS;
  gint64 corner = -1;
  Taps taps = { 0 };

  memset (padding, (guint8) (zero ^ flip), sums->stride);
  for (gint64 v = 0; v < sums->stride / LANES; v++)
    start[v] = zero * ((const Lanes *) (anf_packed_starts (packed) + sums->first_filter))[v];
  for (gint64 i = 0; i < pixels->count; i++, advance_place (pixels->window, &place))
    for (taps.first = 0; taps.first < packed->depth; taps.first += MOST_TAPS)
      {
        Lanes *to = (Lanes *) (sums->sums + i * sums->stride);
        const Lanes *from = taps.first == 0 ? start : to;
        const gint8 *panel = panels + taps.first * sizeof (Lanes);
        gint64 channel = 0;

        taps.count = MIN (packed->depth - taps.first, MOST_TAPS);
        if (!can_move || !move_taps (pixels, place, &corner, &taps))
          find_taps (pixels, place, sums->first_filter, padding, &taps);
        for (; channel + PANEL <= n_filters;
             channel += PANEL, panel += panel_bytes, from += 2, to += 2)
          add_panel (taps.sources, taps.count, taps.shift + channel, flip, (const Lanes *) panel,
                     from, to);
        if (channel < n_filters)
          add_part (&taps, channel, n_filters - channel, flip, (const Lanes *) panel, from, to);
      }
}
