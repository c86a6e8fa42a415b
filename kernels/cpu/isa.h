/* What inner/ provides for each instruction set. */
#pragma once

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/share.h"

/* The pixels, or matrix rows, that a tile keeps in registers. */
#define ANF_TILE_ROWS 6
#define ANF_MOST_TILE_COLUMNS 64

typedef struct
{
  const char *address;
  gint64 step;
} AnfLookahead;

/* A tile of a product. Each row is the dot product of a few runs of the input with the weights, so
 * a convolution needs no copy of its patches. */
typedef struct
{
  guint n_rows;
  guint n_columns;
  const float *const *runs; /* [n_runs][ANF_TILE_ROWS] */
  gint64 n_runs;
  gint64 run_length;
  const float *weights; /* [n_runs][run_length][n_columns, rounded up to whole vectors] */
  float *result;
  gint64 row_stride;           /* of the result and the addend */
  gboolean resume;             /* start from the sums in the result */
  const AnfEpilogue *epilogue; /* for this tile, or NULL while the sums are partial */

  /* What will be needed next. A line of it is fetched into the cache with every other step along a
   * run. */
  AnfLookahead ahead;

  /* So many more tiles follow it, each with the next rows of the result and its runs this far on.
   */
  gint64 n_repeats;
  gint64 run_advance;
} AnfTile;

/* Winograd's patches are 6 pixels square, and give 4 square of the result. */
#define ANF_PATCH_SIDE 6
#define ANF_PATCH_YIELD 4
#define ANF_PATCH_POINTS (ANF_PATCH_SIDE * ANF_PATCH_SIDE)
#define ANF_PATCH_SLAB 64

/* The inputs and sums have room for a multiple of so many patches. */
#define ANF_PATCH_HANDFUL 4

/* For each point of a patch, the product of some patches' channels with a panel of filters. */
typedef struct
{
  gint64 n_patches;
  gint64 n_channels; /* at most ANF_PATCH_SLAB */
  guint n_vectors;   /* of filters */
  gboolean resume;

  const float *inputs;                 /* [point][patch][ANF_PATCH_SLAB] */
  gint64 input_stride;                 /* between points */
  const float *weights, *next_weights; /* [tap][channel][filter], as they are packed */
  gint64 tap_stride;
  float *transformed; /* room for two rows of points: [12][ANF_PATCH_SLAB][filter] */
  float *sums;        /* [point][patch][filter] */
  gint64 sum_stride;
} AnfPatchProduct;

struct _AnfIsa
{
  const char *name;
  guint lanes;
  guint tile_columns;
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ANF_INNER(type, name, parameters) type (*name) parameters;
#include "kernels/cpu/inner/list.h"
#undef ANF_INNER
};

extern const AnfIsa anf_isa_portable, anf_isa_avx2, anf_isa_avx512;

/* With one weight for each channel and tap, it is the channels that fill a vector. */
static inline gboolean
anf_is_depthwise (gint64 groups, gint64 n_filters, gint64 group_channels)
{
  return groups > 1 && n_filters == groups && group_channels == 1;
}

void anf_convolve_depthwise (const AnfIsa *isa, const AnfWindow *window, const float *x,
                             const float *packed, const AnfEpilogue *epilogue, float *result);

/* Copies a matrix, at most a tile wide, filling its rows up with zeros to whole vectors. They go to
 * every @spacing-th row of @packed. */
void anf_pack_panel (const AnfIsa *isa, const AnfMatrix *panel, gint64 spacing, float *packed);

/* Applies the epilogue's activation to @rows, which hold some filters, at most a tile wide. */
void anf_activate (const AnfIsa *isa, const AnfEpilogue *epilogue, gint64 first_filter,
                   gint64 n_filters, gint64 n_rows, gint64 row_stride, float *rows);
