/* The geometry of a convolution or a pooling. */
#pragma once

#include <glib.h>

#define ANF_WINDOW_AXES 3

typedef struct
{
  gint64 input;
  gint64 output;
  gint64 kernel;
  gint64 stride;
  gint64 dilation;
  gint64 pad_begin;
  gint64 pad_end;
} AnfWindowAxis;

/* Always depth, height and width: fewer axes are filled up at the front with ones of size 1. */
typedef struct
{
  gint64 batch;
  gint64 in_channels;
  gint64 out_channels;
  gint64 groups;
  AnfWindowAxis axes[ANF_WINDOW_AXES];
} AnfWindow;

typedef enum
{
  ANF_POOL_MAX,
  ANF_POOL_AVERAGE,
  ANF_POOL_AVERAGE_WITH_PADDING,
} AnfPooling;

/* The input position that @tap reads for output position @out. It may lie in the padding. */
static inline gint64
anf_window_position (const AnfWindowAxis *axis, gint64 out, gint64 tap)
{
  return out * axis->stride - axis->pad_begin + tap * axis->dilation;
}

typedef struct
{
  gint64 begin;
  gint64 end;
} AnfTaps;

/* The taps of output position @out that read positions from @low up to but not @high. */
static inline AnfTaps
anf_window_taps (const AnfWindowAxis *axis, gint64 out, gint64 low, gint64 high)
{
  gint64 first = anf_window_position (axis, out, 0);
  gint64 begin = (MAX (low - first, 0) + axis->dilation - 1) / axis->dilation;
  gint64 end = MIN ((MAX (high - first, 0) + axis->dilation - 1) / axis->dilation, axis->kernel);

  return (AnfTaps){ MIN (begin, end), end };
}

/* The same for the input. Most windows are whole, and need no division. */
static inline AnfTaps
anf_window_taps_inside (const AnfWindowAxis *axis, gint64 out)
{
  if (anf_window_position (axis, out, 0) >= 0
      && anf_window_position (axis, out, axis->kernel - 1) < axis->input)
    return (AnfTaps){ 0, axis->kernel };
  return anf_window_taps (axis, out, 0, axis->input);
}

/* What one axis contributes to the divisor of an average. */
static inline gint64
anf_window_count (const AnfWindowAxis *axis, gint64 out, AnfPooling pooling)
{
  AnfTaps taps = pooling == ANF_POOL_AVERAGE_WITH_PADDING
                     ? anf_window_taps (axis, out, -axis->pad_begin, axis->input + axis->pad_end)
                     : anf_window_taps (axis, out, 0, axis->input);

  return taps.end - taps.begin;
}
