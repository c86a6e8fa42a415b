/* Convolution as a matrix product whose left side is never built: a tile is given pointers to the
 * input pixels that each tap reads. */
#include "kernels/cpu/isa.h"

/* A slab is the part of a panel of weights that all of a task's tiles use before any moves on. This
 * many rows of it stay in the L2 cache. */
#define SLAB_DEPTH 1536
#define SLAB_TAPS 64

#define TASKS_PER_THREAD 8
#define MOST_TILES_PER_TASK 48

/* Fewer multiplications than this are not worth sharing. */
#define LEAST_TASK_WORK 65536

static const float zeros[SLAB_DEPTH];

typedef struct
{
  const AnfIsa *isa;
  const AnfWindow *window;
  const float *x;
  const float *packed;
  const AnfEpilogue *epilogue;
  float *result;

  gint64 group_channels, group_filters, n_taps, n_pixels;
  gint64 n_panels; /* of a group */
  gint64 n_ranges; /* of pixels */
  gint64 slab_taps, slab_channels;
  gboolean rows_are_runs; /* whether a row of the kernel reads one stretch of the input */
} Conv;

typedef struct
{
  gint64 first_tap, n_taps;
  gint64 first_channel, n_channels; /* counted in the whole input */
} Slab;

/* Where the window of an output pixel begins. */
typedef struct
{
  const float *image;
  gint64 y, x;
} Corner;

static Corner
find_corner (const Conv *conv, gint64 pixel)
{
  const AnfWindowAxis *height = &conv->window->axes[1], *width = &conv->window->axes[2];
  gint64 row = pixel / width->output;

  return (Corner){
    conv->x + row / height->output * height->input * width->input * conv->window->in_channels,
    anf_window_position (height, row % height->output, 0),
    anf_window_position (width, pixel % width->output, 0),
  };
}

static void
find_runs (const Conv *conv, const Slab *slab, gint64 first_pixel, const float **runs,
           AnfTile *tile)
{
  const AnfWindowAxis *height = &conv->window->axes[1], *width = &conv->window->axes[2];
  gint64 taps_per_run = conv->rows_are_runs ? width->kernel : 1;
  gint64 tap_y = slab->first_tap / width->kernel, tap_x = slab->first_tap % width->kernel;
  Corner corners[ANF_TILE_ROWS];

  for (guint r = 0; r < tile->n_rows; r++)
    {
      corners[r] = find_corner (conv, first_pixel + r);
      if (corners[r].x < 0 || corners[r].x + width->kernel > width->input)
        taps_per_run = 1;
    }
  tile->runs = runs;
  tile->n_runs = slab->n_taps / taps_per_run;
  tile->run_length = slab->n_channels * taps_per_run;

  for (gint64 run = 0; run < tile->n_runs; run++, runs += ANF_TILE_ROWS)
    {
      for (guint r = 0; r < tile->n_rows; r++)
        {
          gint64 y = corners[r].y + tap_y * height->dilation,
                 x = corners[r].x + tap_x * width->dilation;
          gboolean is_inside = y >= 0 && y < height->input && x >= 0 && x < width->input;

          runs[r] = is_inside
                        ? corners[r].image + (y * width->input + x) * conv->window->in_channels
                              + slab->first_channel
                        : zeros;
        }
      tap_x += taps_per_run;
      if (tap_x == width->kernel)
        {
          tap_x = 0;
          tap_y++;
        }
    }
}

/* Adds one slab's share to the pixels from @begin up to @end, for @tile's filters. */
static void
multiply_slab (const Conv *conv, const Slab *slab, gint64 begin, gint64 end, gint64 first_filter,
               gboolean is_last, AnfTile tile)
{
  const float *runs[SLAB_TAPS * ANF_TILE_ROWS];
  AnfEpilogue epilogue = *conv->epilogue;

  if (epilogue.bias != NULL)
    epilogue.bias += first_filter;
  tile.epilogue = is_last ? &epilogue : NULL;
  for (gint64 pixel = begin, n_tiles = (end - begin + ANF_TILE_ROWS - 1) / ANF_TILE_ROWS;
       n_tiles > 0; pixel += tile.n_rows, n_tiles--)
    {
      gint64 element = pixel * tile.row_stride + first_filter;

      /* Even tiles, since a short one can't keep the multipliers busy. */
      tile.n_rows = (end - pixel + n_tiles - 1) / n_tiles;
      tile.result = conv->result + element;
      if (epilogue.addend != NULL)
        epilogue.addend = conv->epilogue->addend + element;
      find_runs (conv, slab, pixel, runs, &tile);
      conv->isa->multiply_tile (&tile);
      if (is_last && epilogue.activation != NULL)
        anf_activate (conv->isa, &epilogue, first_filter, tile.n_columns, tile.n_rows,
                      tile.row_stride, tile.result);
    }
}

static gint64
round_up (gint64 value, gint64 unit)
{
  return (value + unit - 1) / unit * unit;
}

/* One panel of filters, on one range of pixels. */
static void
convolve_part (gint64 task, gpointer data)
{
  const Conv *conv = data;
  const AnfIsa *isa = conv->isa;
  gint64 range = task % conv->n_ranges, panel = task / conv->n_ranges;
  gint64 group = panel / conv->n_panels, column = panel % conv->n_panels * isa->tile_columns;
  gint64 depth = conv->n_taps * conv->group_channels, done = 0;
  AnfTile tile = {
    .n_columns = MIN (isa->tile_columns, conv->group_filters - column),
    .weights = conv->packed + (group * round_up (conv->group_filters, isa->lanes) + column) * depth,
    .row_stride = conv->window->out_channels,
  };

  /* With no channels there is still the epilogue to apply. */
  do
    {
      gint64 tap = done / MAX (conv->group_channels, 1),
             channel = done - tap * conv->group_channels;
      Slab slab = {
        tap,
        MIN (conv->slab_taps, conv->n_taps - tap),
        group * conv->group_channels + channel,
        MIN (conv->slab_channels, conv->group_channels - channel),
      };

      done += slab.n_taps * slab.n_channels;
      multiply_slab (conv, &slab, conv->n_pixels * range / conv->n_ranges,
                     conv->n_pixels * (range + 1) / conv->n_ranges,
                     group * conv->group_filters + column, done == depth, tile);
      tile.weights += slab.n_taps * slab.n_channels * round_up (tile.n_columns, isa->lanes);
      tile.resume = TRUE;
    }
  while (done < depth);
}

static void
convolve_depthwise_row (gint64 row, gpointer data)
{
  const Conv *conv = data;
  gint64 width = conv->window->axes[2].output, n_filters = conv->window->out_channels;

  conv->isa->depthwise_row (conv->window, row, conv->x, conv->packed, conv->epilogue, conv->result);
  for (gint64 first = 0; conv->epilogue->activation != NULL && first < n_filters;
       first += ANF_MOST_TILE_COLUMNS)
    anf_activate (conv->isa, conv->epilogue, first, MIN (n_filters - first, ANF_MOST_TILE_COLUMNS),
                  width, n_filters, conv->result + row * width * n_filters + first);
}

static void
choose_slabs (Conv *conv)
{
  const AnfWindowAxis *width = &conv->window->axes[2];

  conv->slab_channels = MIN (conv->group_channels, SLAB_DEPTH);
  conv->slab_taps = MIN (SLAB_DEPTH / MAX (conv->slab_channels, 1), SLAB_TAPS);
  conv->rows_are_runs =
      conv->window->groups == 1 && width->dilation == 1 && width->kernel <= conv->slab_taps;
  if (conv->rows_are_runs)
    conv->slab_taps -= conv->slab_taps % width->kernel;
}

static void
choose_ranges (Conv *conv)
{
  gint64 n_tiles = (conv->n_pixels + ANF_TILE_ROWS - 1) / ANF_TILE_ROWS;
  gint64 all_panels = conv->window->groups * conv->n_panels;
  gint64 tile_work =
      MAX (conv->n_taps * conv->group_channels, 1) * ANF_TILE_ROWS * conv->isa->tile_columns;
  gint64 to_balance = (TASKS_PER_THREAD * anf_pool_get_threads () + all_panels - 1) / all_panels;
  /* Each range reads the panel anew, so it should have a good few tiles to use it on. */
  gint64 least_tiles = MAX (LEAST_TASK_WORK / tile_work, 12);

  conv->n_ranges = MAX (MIN (to_balance, n_tiles / least_tiles),
                        (n_tiles + MOST_TILES_PER_TASK - 1) / MOST_TILES_PER_TASK);
}

void
anf_cpu_conv (const AnfIsa *isa, const AnfWindow *window, const float *x, const float *packed,
              const AnfEpilogue *epilogue, float *result)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  Conv conv = {
    isa,
    window,
    x,
    packed,
    epilogue,
    result,
    .group_channels = window->in_channels / window->groups,
    .group_filters = window->out_channels / window->groups,
    .n_taps = height->kernel * width->kernel,
    .n_pixels = window->batch * height->output * width->output,
  };
  gint64 work =
      anf_product_work (conv.n_pixels * window->out_channels, conv.n_taps * conv.group_channels);

  if (anf_is_depthwise (window->groups, window->out_channels, conv.group_channels))
    {
      anf_share (work, window->batch * height->output, convolve_depthwise_row, &conv);
      return;
    }
  conv.n_panels = (conv.group_filters + isa->tile_columns - 1) / isa->tile_columns;
  choose_slabs (&conv);
  choose_ranges (&conv);
  anf_share (work, window->groups * conv.n_panels * conv.n_ranges, convolve_part, &conv);
}

void
anf_cpu_gemm (const AnfIsa *isa, gint64 rows, gint64 columns, gint64 depth, const float *a,
              const float *packed, const AnfEpilogue *epilogue, float *result)
{
  const AnfWindowAxis point = { 1, 1, 1, 1, 1, 0, 0 };
  AnfWindow window = { rows, depth, columns, 1, { point, point, point } };

  anf_cpu_conv (isa, &window, a, packed, epilogue, result);
}
