/* What inner/ provides for each instruction set, and what the integer kernels share.
 *
 * Products advance by steps. In a step, each 32-bit lane adds the dot product of four bytes, which
 * takes VNNI, or else of two 16-bit words, whose zero points have been taken off. Both wrap around
 * and never saturate.
 *
 * Without VNNI, multipliers are scarcer than adders, so two steps are crossed into one product:
 * (x0 + w1) * (x1 + w0) is x0 * w0 + x1 * w1, and the excess x0 * x1 + w0 * w1. The sum of the
 * excess is known for each row and for each filter, and is taken off beforehand. */
#pragma once

#include "kernels/cpu/integer/integer.h"
#include "kernels/cpu/isa.h"

#define ANF_STEP_BYTES 4
#define ANF_CACHE_LINE 64

/* The sums that are finished together, and the depth that is added to them at a time. */
#define ANF_BLOCK_ROWS 128
#define ANF_BLOCK_FILTERS 256
#define ANF_BLOCK_SUMS 16384
#define ANF_BLOCK_DEPTH 256

/* A gathered row has room to be overrun by a vector. Without VNNI, an i32 of its excess ends it. */
#define ANF_GATHERED_STRIDE (ANF_BLOCK_DEPTH * 2 + ANF_CACHE_LINE)
#define ANF_EXCESS_AT (ANF_GATHERED_STRIDE - sizeof (gint32))

/* A panel is the filters of two vectors. */
#define ANF_MOST_PANEL_FILTERS 32

/* An i8 with its top bit flipped is a u8 that is 128 greater, so the kernels know only u8. */
static inline guint8
anf_grid_flip (const AnfByteGrid *grid)
{
  return grid->is_signed ? 0x80 : 0;
}

static inline gint32
anf_grid_unsigned_zero (const AnfByteGrid *grid)
{
  return grid->zero_point + anf_grid_flip (grid);
}

/* Weights are made i8 in the same way. This is a filter's zero point then. */
static inline gint32
anf_weights_signed_zero (const AnfIntegerWeights *weights, gint64 filter)
{
  const guint8 *zero_points = weights->zero_points;
  guint8 byte =
      zero_points != NULL ? zero_points[weights->has_zero_point_per_filter ? filter : 0] : 0;

  return (weights->is_signed ? byte ^ 0x80 : byte) - 128;
}

/* The depth is filled up to a multiple of 4, or if depthwise of 2. */
typedef enum
{
  ANF_PACKED_WORDS,     /* i8 [group][panel][step][filter][2], widened as they are used */
  ANF_PACKED_BYTES,     /* i8 [group][panel][step][filter][4] */
  ANF_PACKED_DEPTHWISE, /* i16 [panel][pair of taps][filter][2], less their zero points */
} AnfPackedForm;

/* The head of packed weights. Three arrays follow it. */
typedef struct
{
  AnfPackedForm form;
  gboolean suits_winograd;
  gint64 groups; /* 1 if they are depthwise */
  gint64 group_filters;
  gint64 depth;

  gint64 n_panels; /* of a group */
  gint64 panel_bytes;

  /* For each filter of each panel, an i32 that its sums start from. For bytes and depthwise
   * weights, that is for each unit of the input's zero point. */
  gint64 starts_at;
  gint64 zero_points_at; /* the same for the weights' zero points, as those of i8 */
  gint64 panels_at;
  gint64 n_bytes;
} AnfPacked;

static inline const gint8 *
anf_packed_panel (const AnfPacked *packed, gint64 panel)
{
  return (const gint8 *) packed + packed->panels_at + panel * packed->panel_bytes;
}

static inline const gint32 *
anf_packed_starts (const AnfPacked *packed)
{
  return (const gint32 *) ((const char *) packed + packed->starts_at);
}

static inline const gint32 *
anf_packed_zero_points (const AnfPacked *packed)
{
  return (const gint32 *) ((const char *) packed + packed->zero_points_at);
}

/* Some pixels of a convolution's result, counted through the batch, and what they read. For a
 * transposed one, the result is one phase: the pixels that are a stride apart, and so have the same
 * taps. Where they begin is added to the padding. */
typedef struct
{
  const AnfWindow *window;
  gboolean is_transposed;
  AnfBytes x;
  gint64 first;
  gint64 count;
} AnfPixels;

/* Whether @tap brings anything to a phase. */
static inline gboolean
anf_phase_has_tap (const AnfWindowAxis *axis, gint64 tap)
{
  return anf_window_position (axis, 0, tap) % axis->stride == 0;
}

/* Memory that is fetched into the cache, a little with each tile. */
typedef struct
{
  const gint8 *address;
  gint64 n_bytes;
} AnfAhead;

/* sums[row][filter] = start[row][filter] + the product of some rows with a panel. */
typedef struct
{
  gboolean takes_bytes;
  gint64 n_rows;
  gint64 n_steps; /* even, if they are crossed */
  const guint8 *rows;
  gint64 row_stride;   /* in bytes */
  const void *weights; /* [step][filter], a lane each */
  const gint32 *start;
  gint64 start_stride;
  gint32 *sums;
  gint64 sum_stride;
  AnfAhead ahead;
} AnfPanelProduct;

/* Whole sums for some filters of some pixels. Finishing them overwrites them. */
typedef struct
{
  gint32 *sums;
  gint64 stride; /* @n_filters, rounded up to whole panels */
  gint64 n_rows;
  const gint64 *offsets; /* of each row's pixel in the result and the addend, in elements */
  gint64 first_filter;
  gint64 n_filters;
} AnfSums;

/* Where a product's sums go. */
typedef struct
{
  const AnfIntegerIsa *isa;
  const AnfIntegerEpilogue *epilogue;
  float input_scale;
  void *result;
} AnfDestination;

/* For each point of a patch, the product of some patches with a panel of filters. */
typedef struct
{
  gint64 n_patches;
  gint64 n_channels;
  const gint16 *inputs; /* [point][patch][channel] */
  gint64 input_stride;  /* between points */
  const gint8 *panel, *next_panel;
  gint32 *sums; /* [point][patch][filter] */
  gint64 sum_stride;
} AnfIntegerPatches;

/* A pixel of a pooling's result. */
typedef struct
{
  const guint8 *corner; /* the first pixel of its window that is no padding */
  gint64 n_rows, row_stride;
  gint64 n_columns, column_stride;
  gint64 n_channels; /* at most ANF_MAP_BLOCK */
  const AnfByteGrid *grid;
} AnfPooledPixel;

struct _AnfIntegerIsa
{
  const char *name;
  const AnfIsa *floats; /* for activations */
  guint panel_filters;
  gboolean has_vnni;
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ANF_INNER(type, name, parameters) type (*name) parameters;
#include "kernels/cpu/integer/inner/list.h"
#undef ANF_INNER
};

extern const AnfIntegerIsa anf_integer_isa_portable, anf_integer_isa_avx2, anf_integer_isa_avx_vnni,
    anf_integer_isa_avx512_vnni;

/* Applies the Clip or the activation to @n_rows rows, each of at most ANF_MAP_BLOCK filters. */
void anf_integer_activate (const AnfIntegerIsa *isa, const AnfIntegerOutput *output,
                           gint64 first_filter, gint64 n_filters, gint64 n_rows, gint64 stride,
                           float *rows);

/* Activates at most ANF_MAP_BLOCK @values, and writes them from element @offset of @result on. */
void anf_integer_deliver (const AnfIntegerIsa *isa, const AnfIntegerOutput *output, float *values,
                          gint64 length, void *result, gint64 offset);

/* anf_integer_gemm(), for the part of a result that begins at @first_offset. */
void anf_integer_multiply (const AnfDestination *destination, gint64 rows, const AnfBytes *a,
                           const AnfPacked *packed, gint64 first_offset);

/* Winograd's F(4x4, 3x3), in exact arithmetic. The weights must suit it too. */
gboolean anf_integer_winograd_pays (const AnfIntegerIsa *isa, const AnfWindow *window);
void anf_integer_winograd (const AnfWindow *window, const AnfBytes *x, const AnfPacked *packed,
                           const AnfDestination *destination, void *scratch);
