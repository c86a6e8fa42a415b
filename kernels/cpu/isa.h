/* What inner.c provides for each instruction set. */
#pragma once

#include "kernels/cpu/cpu.h"

/* The pixels, or matrix rows, that a tile keeps in registers. */
#define ANF_TILE_ROWS 6
#define ANF_MOST_TILE_COLUMNS 64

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
} AnfTile;

struct _AnfIsa
{
  const char *name;
  guint lanes;
  guint tile_columns;
  void (*multiply_tile) (const AnfTile *tile);

  /* @result may be one of @args. */
  void (*apply_step) (const AnfMapStep *step, const float *const *args, gint64 length,
                      float *result);

  /* These do one row of one image of the result. */
  void (*depthwise_row) (const AnfWindow *window, gint64 row, const float *x, const float *packed,
                         const AnfEpilogue *epilogue, float *result);
  void (*pool_row) (const AnfWindow *window, gint64 row, AnfPooling pooling, const float *x,
                    float *result);
};

extern const AnfIsa anf_isa_portable, anf_isa_avx2, anf_isa_avx512;

/* With one weight for each channel and tap, it is the channels that fill a vector. */
static inline gboolean
anf_is_depthwise (gint64 groups, gint64 n_filters, gint64 group_channels)
{
  return groups > 1 && n_filters == groups && group_channels == 1;
}
