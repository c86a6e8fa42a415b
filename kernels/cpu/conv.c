/* Convolution as a matrix product whose left side is never built: a tile is given pointers to the
 * input pixels that each tap reads. A task takes a range of tiles through a block of panels, whose
 * weights stay in the L2 cache while it fetches the next ones. */
#include "kernels/cpu/isa.h"

/* A slab is so many rows of the panels. */
#define SLAB_DEPTH 768
#define SLAB_TAPS 64
#define BLOCK_BYTES (128 << 10)

/* Of the input, for a range that several blocks read. */
#define RANGE_BYTES (256 << 10)

#define TASKS_PER_THREAD 8
#define LEAST_TILES_PER_RANGE 8

/* Shallow tiles go through a panel several at a time, up to this depth in all. */
#define DEPTH_AT_ONCE 512

static const float zeros[SLAB_DEPTH];

typedef struct
{
  const AnfIsa *isa;
  const AnfWindow *window;
  const float *x;
  const float *packed;
  const AnfEpilogue *epilogue;
  float *result;

  gint64 group_channels, group_filters, n_taps, n_pixels, n_tiles;
  gint64 slab_taps, slab_channels;
  gboolean rows_are_runs; /* whether a row of the kernel reads one stretch of the input */
  gboolean is_pointwise;  /* whether each pixel reads the input's pixel of its own number */

  gint64 block_filters;
  gint64 n_blocks; /* of a group */
  gint64 n_ranges;
  gboolean parts_pixels; /* whether the threads begin on different ranges, or else blocks */
} Conv;

typedef struct
{
  gint64 first_tap, n_taps;
  gint64 first_channel, n_channels; /* counted in the whole input */
  gint64 depth_before;
} Slab;

/* An output pixel. */
typedef struct
{
  gint64 number;
  gint64 image, y, x;
} Cursor;

static Cursor
cursor_at (const Conv *conv, gint64 pixel)
{
  gint64 height = conv->window->axes[1].output, width = conv->window->axes[2].output;

  return (Cursor){ pixel, pixel / width / height, pixel / width % height, pixel % width };
}

static void
advance (const Conv *conv, Cursor *cursor)
{
  cursor->number++;
  if (++cursor->x < conv->window->axes[2].output)
    return;
  cursor->x = 0;
  if (++cursor->y < conv->window->axes[1].output)
    return;
  cursor->y = 0;
  cursor->image++;
}

/* Points @tile at what its pixels read of @slab, and moves @cursor past them. */
static void
find_runs (const Conv *conv, const Slab *slab, Cursor *cursor, const float **runs, AnfTile *tile)
{
  const AnfWindowAxis *height = &conv->window->axes[1], *width = &conv->window->axes[2];
  const gint64 n_channels = conv->window->in_channels;
  gint64 tops[ANF_TILE_ROWS], lefts[ANF_TILE_ROWS], corners[ANF_TILE_ROWS], tap_y = 0, tap_x = 0;
  gboolean fits_across = TRUE, fits_down = TRUE;
  gint64 taps_per_run;

  for (guint r = 0; r < tile->n_rows; r++, advance (conv, cursor))
    {
      tops[r] = anf_window_position (height, cursor->y, 0);
      lefts[r] = anf_window_position (width, cursor->x, 0);
      corners[r] =
          ((cursor->image * height->input + tops[r]) * width->input + lefts[r]) * n_channels
          + slab->first_channel;
      fits_across &=
          lefts[r] >= 0 && lefts[r] + (width->kernel - 1) * width->dilation < width->input;
      fits_down &=
          tops[r] >= 0 && tops[r] + (height->kernel - 1) * height->dilation < height->input;
    }
  taps_per_run = conv->rows_are_runs && fits_across ? width->kernel : 1;
  tile->n_runs = 0;
  tile->run_length = slab->n_channels * taps_per_run;
  if (slab->first_tap > 0)
    {
      tap_y = slab->first_tap / width->kernel;
      tap_x = slab->first_tap % width->kernel;
    }
  for (gint64 tap = 0; tap < slab->n_taps;
       tap += taps_per_run, tile->n_runs++, runs += ANF_TILE_ROWS)
    {
      gint64 down = tap_y * height->dilation, across = tap_x * width->dilation;
      gint64 shift = (down * width->input + across) * n_channels;

      for (guint r = 0; r < tile->n_rows; r++)
        runs[r] = (fits_across && fits_down)
                          || ((guint64) (tops[r] + down) < (guint64) height->input
                              && (guint64) (lefts[r] + across) < (guint64) width->input)
                      ? conv->x + (corners[r] + shift)
                      : zeros;
      tap_x += taps_per_run;
      tap_y += tap_x == width->kernel;
      tap_x = tap_x == width->kernel ? 0 : tap_x;
    }
}

static void
find_own_runs (const Conv *conv, const Slab *slab, Cursor *cursor, const float **runs,
               AnfTile *tile)
{
  tile->n_runs = 1;
  tile->run_length = slab->n_channels;
  for (guint r = 0; r < tile->n_rows; r++)
    runs[r] = conv->x + cursor->number++ * conv->window->in_channels + slab->first_channel;
}

/* How many more tiles of @n_rows follow the one at @cursor, with their windows all in the image and
 * evenly spaced. */
static gint64
count_repeats (const Conv *conv, const Cursor *cursor, gint64 n_rows, gint64 most)
{
  const AnfWindowAxis *height = &conv->window->axes[1], *width = &conv->window->axes[2];
  gint64 room = width->input - 1 - anf_window_position (width, cursor->x, width->kernel - 1);

  if (conv->is_pointwise)
    return most;
  if (room < (2 * n_rows - 1) * width->stride || anf_window_position (width, cursor->x, 0) < 0
      || anf_window_position (height, cursor->y, 0) < 0
      || anf_window_position (height, cursor->y, height->kernel - 1) >= height->input)
    return 0;
  return MIN (MAX (MIN (room / width->stride + 1, width->output - cursor->x) / n_rows - 1, 0),
              most);
}

static gint64
round_up (gint64 value, gint64 unit)
{
  return anf_count_parts (value, unit) * unit;
}

typedef struct
{
  gint64 first_tile, end_tile;
  gint64 group;
  gint64 first_column, end_column; /* within the group */
  const float *weights;            /* of its first panel */
} Task;

static Task
describe_task (const Conv *conv, gint64 number)
{
  gint64 all_blocks = conv->window->groups * conv->n_blocks;
  gint64 range = conv->parts_pixels ? number / all_blocks : number % conv->n_ranges;
  gint64 block = conv->parts_pixels ? number % all_blocks : number / conv->n_ranges % all_blocks;
  gint64 group = block / conv->n_blocks, column = block % conv->n_blocks * conv->block_filters;

  return (Task){ anf_part_start (conv->n_tiles, conv->n_ranges, range),
                 anf_part_start (conv->n_tiles, conv->n_ranges, range + 1),
                 group,
                 column,
                 MIN (column + conv->block_filters, conv->group_filters),
                 conv->packed
                     + (group * round_up (conv->group_filters, conv->isa->lanes) + column)
                           * conv->n_taps * conv->group_channels };
}

/* One tile, whose runs are found, through the task's panels. */
static void
multiply_panels (const Conv *conv, const Task *task, const Slab *slab, gint64 pixel, AnfTile *tile)
{
  const AnfIsa *isa = conv->isa;
  gint64 depth = conv->n_taps * conv->group_channels, slab_depth = slab->n_taps * slab->n_channels;
  AnfEpilogue epilogue = *conv->epilogue;
  const float *panel = task->weights;

  tile->epilogue = slab->depth_before + slab_depth == depth ? &epilogue : NULL;
  for (gint64 column = task->first_column; column < task->end_column; column += isa->tile_columns)
    {
      gint64 filter = task->group * conv->group_filters + column;
      gint64 element = pixel * tile->row_stride + filter;

      tile->n_columns = MIN (isa->tile_columns, task->end_column - column);
      tile->weights =
          panel + slab->depth_before * ((tile->n_columns + isa->lanes - 1) & -isa->lanes);
      tile->result = conv->result + element;
      epilogue.bias = epilogue.bias != NULL ? conv->epilogue->bias + filter : NULL;
      epilogue.addend = epilogue.addend != NULL ? conv->epilogue->addend + element : NULL;
      isa->multiply_tile (tile);
      if (tile->epilogue != NULL && epilogue.activation != NULL)
        anf_activate (isa, &epilogue, filter, tile->n_columns, tile->n_rows * (tile->n_repeats + 1),
                      tile->row_stride, tile->result);
      tile->ahead.address +=
          tile->ahead.step * tile->n_runs * (tile->run_length / 2) * (tile->n_repeats + 1);
      panel += depth * isa->tile_columns;
    }
  tile->epilogue = NULL;
}

/* @next are the weights that come after this slab's, or NULL if they are the same. */
static void
multiply_slab (const Conv *conv, const Task *task, const Slab *slab, const float *next)
{
  const gint64 least_rows = conv->n_pixels / conv->n_tiles,
               n_longer = conv->n_pixels % conv->n_tiles;
  Cursor cursor =
      cursor_at (conv, anf_part_start (conv->n_pixels, conv->n_tiles, task->first_tile));
  const float *runs[SLAB_TAPS * ANF_TILE_ROWS];
  AnfTile tile = { .runs = runs,
                   .row_stride = conv->window->out_channels,
                   .resume = slab->depth_before > 0,
                   .ahead = { (const char *) next } };
  gint64 n_panels =
      anf_count_parts (task->end_column - task->first_column, conv->isa->tile_columns);
  gint64 most_at_once =
      MAX (DEPTH_AT_ONCE / MAX (slab->n_taps * slab->n_channels, 1), n_panels > 1 ? 1 : 8);

  /* With no new weights to come, it is the input that is fetched. */
  tile.ahead.step = next != NULL
                        ? anf_count_parts (2 * conv->isa->tile_columns * (gint64) sizeof (float),
                                           task->end_tile - task->first_tile)
                        : anf_count_parts (2 * ANF_TILE_ROWS * (gint64) sizeof (float), n_panels);
  tile.ahead.step = MIN (tile.ahead.step, ANF_ALIGNMENT);
  /* Even tiles, since a short one can't keep the multipliers busy. */
  for (gint64 i = task->first_tile; i < task->end_tile; i += tile.n_repeats + 1)
    {
      gint64 pixel = cursor.number,
             end = i < n_longer ? MIN (n_longer, task->end_tile) : task->end_tile;

      tile.n_rows = least_rows + (i < n_longer);
      tile.n_repeats = count_repeats (conv, &cursor, tile.n_rows, MIN (end - i, most_at_once) - 1);
      tile.run_advance = tile.n_rows * conv->window->axes[2].stride * conv->window->in_channels;
      (conv->is_pointwise ? find_own_runs : find_runs) (conv, slab, &cursor, runs, &tile);
      if (tile.n_repeats > 0)
        cursor = cursor_at (conv, pixel + tile.n_rows * (tile.n_repeats + 1));
      if (next == NULL)
        tile.ahead.address =
            (const char *) (conv->x
                            + conv->is_pointwise * cursor.number * conv->window->in_channels);
      multiply_panels (conv, task, slab, pixel, &tile);
    }
}

static void
convolve_part (gint64 number, gpointer data)
{
  const Conv *conv = data;
  const Task task = describe_task (conv, number);
  const float *following = describe_task (conv, number + 1).weights;
  gint64 depth = conv->n_taps * conv->group_channels, done = 0;

  /* With no channels there is still the epilogue to apply. */
  do
    {
      gint64 tap = done / MAX (conv->group_channels, 1),
             channel = done - tap * conv->group_channels;
      Slab slab = { tap, MIN (conv->slab_taps, conv->n_taps - tap),
                    task.group * conv->group_channels + channel,
                    MIN (conv->slab_channels, conv->group_channels - channel), done };

      done += slab.n_taps * slab.n_channels;
      multiply_slab (conv, &task, &slab,
                     done < depth ? task.weights + done * conv->isa->tile_columns
                     : following != task.weights || slab.depth_before > 0 ? following
                                                                          : NULL);
    }
  while (done < depth);
}

static void
choose_slabs (Conv *conv)
{
  const AnfWindowAxis *width = &conv->window->axes[2];

  conv->slab_channels = anf_count_parts (
      conv->group_channels, MAX (anf_count_parts (conv->group_channels, SLAB_DEPTH), 1));
  conv->slab_taps = MIN (SLAB_DEPTH / MAX (conv->slab_channels, 1), SLAB_TAPS);
  conv->rows_are_runs =
      conv->window->groups == 1 && width->dilation == 1 && width->kernel <= conv->slab_taps;
  if (conv->rows_are_runs)
    conv->slab_taps -= conv->slab_taps % width->kernel;
}

static void
choose_tasks (Conv *conv)
{
  const AnfWindow *window = conv->window;
  const gint64 columns = conv->isa->tile_columns, n_threads = anf_pool_get_threads ();
  const gint64 wanted = TASKS_PER_THREAD * n_threads;
  gint64 depth = MAX (conv->n_taps * conv->group_channels, 1);
  gint64 n_panels = anf_count_parts (conv->group_filters, columns);
  gint64 most_ranges = MAX (conv->n_tiles / LEAST_TILES_PER_RANGE, 1);
  gint64 n_inputs =
      window->batch * window->axes[1].input * window->axes[2].input * conv->group_channels;
  gint64 n_tasks,
      block_panels = depth > SLAB_DEPTH
                         ? 1
                         : MAX (BLOCK_BYTES / (depth * columns * (gint64) sizeof (float)), 1);

  conv->n_blocks = MAX (anf_count_parts (n_panels, block_panels),
                        MIN (n_panels, anf_count_parts (wanted, most_ranges * window->groups)));
  conv->block_filters = anf_count_parts (n_panels, conv->n_blocks) * columns;
  conv->n_blocks = anf_count_parts (conv->group_filters, conv->block_filters);
  conv->n_ranges = anf_count_parts (wanted, conv->n_blocks * window->groups);
  /* Each thread reads all of what it does not part, so that should be the smaller. */
  conv->parts_pixels = n_inputs * 2 > conv->group_filters * depth;
  if (conv->parts_pixels)
    conv->n_ranges = round_up (
        MAX (conv->n_ranges, n_inputs * (gint64) sizeof (float) / RANGE_BYTES), n_threads);
  conv->n_ranges = MIN (conv->n_ranges, most_ranges);
  /* A few tasks that don't divide evenly leave a thread idle, which is worse than short ranges. */
  n_tasks = conv->n_ranges * conv->n_blocks * window->groups;
  if (n_tasks < wanted
      && (n_tasks % n_threads != 0 || conv->group_filters % conv->block_filters != 0)
      && conv->n_tiles >= 2 * n_threads)
    {
      conv->n_ranges = round_up (conv->n_ranges, n_threads);
      conv->parts_pixels = TRUE;
    }
}

static gboolean
reads_own_pixel (const AnfWindowAxis *axis)
{
  return axis->kernel == 1 && axis->stride == 1 && axis->pad_begin == 0
         && axis->output == axis->input;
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
    .is_pointwise = reads_own_pixel (height) && reads_own_pixel (width),
  };

  if (anf_is_depthwise (window->groups, window->out_channels, conv.group_channels))
    {
      anf_convolve_depthwise (isa, window, x, packed, epilogue, result);
      return;
    }
  conv.n_tiles = anf_count_parts (conv.n_pixels, ANF_TILE_ROWS);
  choose_slabs (&conv);
  choose_tasks (&conv);
  anf_share (
      anf_product_work (conv.n_pixels * window->out_channels, conv.n_taps * conv.group_channels),
      window->groups * conv.n_blocks * conv.n_ranges, convolve_part, &conv);
}

void
anf_cpu_gemm (const AnfIsa *isa, gint64 rows, gint64 columns, gint64 depth, const float *a,
              const float *packed, const AnfEpilogue *epilogue, float *result)
{
  const AnfWindowAxis point = { 1, 1, 1, 1, 1, 0, 0 };
  AnfWindow window = { rows, depth, columns, 1, { point, point, point } };

  anf_cpu_conv (isa, &window, a, packed, epilogue, result);
}
