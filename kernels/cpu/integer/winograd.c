/* Integer 3x3 convolutions by Winograd's F(4x4, 3x3). Each worker transforms a block of patches
 * into its own scratch, and multiplies them by one panel of filters after another. */
#include "kernels/cpu/integer/isa.h"

#include <stdatomic.h>

/* A block's transformed inputs stay in the L2 cache. */
#define BLOCK_BYTES (300 * 1024)
#define LEAST_PATCHES 4
#define MOST_PATCHES 30

#define TASK_FILTERS ANF_CACHE_LINE

#define PATCH_PIXELS (ANF_PATCH_YIELD * ANF_PATCH_YIELD)

/* What a patch and the weights' transform cost, where a pixel of a plain convolution costs 9. */
#define PATCH_COST 48
#define WEIGHTS_COST 80

typedef struct
{
  gint64 n_rows, n_columns; /* of an image's patches */
  gint64 n_patches;
  gint64 n_blocks;
  gint64 input_stride, sum_stride; /* between points, with a line to keep them in different sets */
  gint64 input_bytes, worker_bytes;
} Layout;

typedef struct
{
  const AnfWindow *window;
  const AnfBytes *x;
  const AnfPacked *packed;
  const AnfDestination *destination;
  char *scratch;
  Layout layout;
  gint64 n_parts; /* of the filters */
  _Atomic gint64 next_task;
} Job;

typedef struct
{
  gint64 image, row, column; /* of its first pixel in the result */
} Patch;

static Layout
lay_out (const AnfIntegerIsa *isa, const AnfWindow *window)
{
  Layout layout = { anf_count_parts (window->axes[1].output, ANF_PATCH_YIELD),
                    anf_count_parts (window->axes[2].output, ANF_PATCH_YIELD) };
  gint64 n_cpus = anf_pool_count_cpus ();
  gint64 most = BLOCK_BYTES / (ANF_PATCH_POINTS * window->in_channels * (gint64) sizeof (gint16));

  layout.n_patches = window->batch * layout.n_rows * layout.n_columns;
  layout.n_blocks = anf_count_parts (layout.n_patches, CLAMP (most, LEAST_PATCHES, MOST_PATCHES));
  if (layout.n_blocks > n_cpus)
    layout.n_blocks = MIN (anf_count_parts (layout.n_blocks, n_cpus) * n_cpus, layout.n_patches);
  most = anf_count_parts (layout.n_patches, layout.n_blocks);
  layout.input_stride = most * window->in_channels + ANF_CACHE_LINE / sizeof (gint16);
  layout.sum_stride = most * isa->panel_filters + ANF_CACHE_LINE / sizeof (gint32);
  layout.input_bytes = anf_align (ANF_PATCH_POINTS * layout.input_stride * sizeof (gint16));
  layout.worker_bytes =
      layout.input_bytes + anf_align (ANF_PATCH_POINTS * layout.sum_stride * sizeof (gint32));
  return layout;
}

static gboolean
is_plain_3 (const AnfWindowAxis *axis)
{
  return axis->kernel == 3 && axis->stride == 1 && axis->dilation == 1;
}

/* VNNI multiplies bytes twice as fast as words, which leaves too little to gain. */
gboolean
anf_integer_winograd_pays (const AnfIntegerIsa *isa, const AnfWindow *window)
{
  Layout layout;

  if (isa->has_vnni || window->groups != 1 || !is_plain_3 (&window->axes[1])
      || !is_plain_3 (&window->axes[2]) || window->in_channels % isa->panel_filters != 0)
    return FALSE;
  layout = lay_out (isa, window);
  return layout.n_patches * PATCH_COST + layout.n_blocks * WEIGHTS_COST
         < window->batch * window->axes[1].output * window->axes[2].output * 9;
}

/* For a fixed number of workers, as that of the threads may change once the memory is planned. */
gint64
anf_integer_conv_scratch (const AnfIntegerIsa *isa, const AnfWindow *window)
{
  return anf_integer_winograd_pays (isa, window)
             ? lay_out (isa, window).worker_bytes * anf_pool_count_cpus ()
             : 0;
}

static Patch
find_patch (const Layout *layout, gint64 index)
{
  gint64 row = index / layout->n_columns;

  return (Patch){ row / layout->n_rows, row % layout->n_rows * ANF_PATCH_YIELD,
                  index % layout->n_columns * ANF_PATCH_YIELD };
}

static void
transform_patch (const Job *job, Patch patch, gint16 *inputs)
{
  const AnfWindowAxis *height = &job->window->axes[1], *width = &job->window->axes[2];
  const gint64 n_channels = job->window->in_channels;
  const guint8 *pixels[ANF_PATCH_POINTS], **next = pixels;

  for (gint64 y = patch.row - height->pad_begin, i = 0; i < ANF_PATCH_SIDE; i++, y++)
    for (gint64 x = patch.column - width->pad_begin, j = 0; j < ANF_PATCH_SIDE; j++, x++)
      *next++ = y < 0 || y >= height->input || x < 0 || x >= width->input
                    ? NULL
                    : (const guint8 *) job->x->data
                          + ((patch.image * height->input + y) * width->input + x) * n_channels;
  job->destination->isa->transform_patch (pixels, n_channels, &job->x->grid, inputs,
                                          job->layout.input_stride);
}

static void
finish_panel (const Job *job, const Patch *patches, const AnfIntegerPatches *product, gint64 filter)
{
  const AnfIntegerIsa *isa = job->destination->isa;
  const gint64 height = job->window->axes[1].output, width = job->window->axes[2].output;
  const gint64 n_filters = job->window->out_channels;
  _Alignas(ANF_ALIGNMENT) gint32 room[ANF_BLOCK_ROWS * ANF_MOST_PANEL_FILTERS];
  gint64 offsets[ANF_BLOCK_ROWS];
  AnfSums sums = { room,   isa->panel_filters,
                   0,      offsets,
                   filter, MIN (n_filters - filter, isa->panel_filters) };

  for (gint64 i = 0; i < product->n_patches; i++)
    {
      Patch patch = patches[i];
      gint64 n_rows = MIN (height - patch.row, ANF_PATCH_YIELD);
      gint64 n_columns = MIN (width - patch.column, ANF_PATCH_YIELD);
      gint64 corner = (patch.image * height + patch.row) * width + patch.column;

      isa->restore_patch (product->sums + i * sums.stride, product->sum_stride, n_rows, n_columns,
                          room + sums.n_rows * sums.stride);
      for (gint64 y = 0; y < n_rows; y++)
        for (gint64 x = 0; x < n_columns; x++)
          offsets[sums.n_rows++] = (corner + y * width + x) * n_filters;
      if (sums.n_rows + PATCH_PIXELS > ANF_BLOCK_ROWS || i + 1 == product->n_patches)
        {
          isa->finish (job->destination, &sums);
          sums.n_rows = 0;
        }
    }
}

static void
multiply_part (const Job *job, const Patch *patches, AnfIntegerPatches *product, gint64 part)
{
  const AnfIntegerIsa *isa = job->destination->isa;
  gint64 n_units = anf_count_parts (job->window->out_channels, TASK_FILTERS);
  gint64 unit_panels = TASK_FILTERS / isa->panel_filters, n_panels = job->packed->n_panels;
  gint64 end = MIN (anf_part_start (n_units, job->n_parts, part + 1) * unit_panels, n_panels);

  for (gint64 panel = anf_part_start (n_units, job->n_parts, part) * unit_panels; panel < end;
       panel++)
    {
      product->panel = anf_packed_panel (job->packed, panel);
      product->next_panel = anf_packed_panel (job->packed, (panel + 1) % n_panels);
      isa->multiply_patches (product);
      finish_panel (job, patches, product, panel * isa->panel_filters);
    }
}

static void
work (gint64 worker, gpointer data)
{
  Job *job = data;
  const Layout *layout = &job->layout;
  char *scratch = job->scratch + worker * layout->worker_bytes;
  gint16 *inputs = (gint16 *) scratch;
  AnfIntegerPatches product = { 0,
                                job->window->in_channels,
                                inputs,
                                layout->input_stride,
                                .sums = (gint32 *) (scratch + layout->input_bytes),
                                .sum_stride = layout->sum_stride };
  Patch patches[MOST_PATCHES];
  gint64 held = -1;

  for (gint64 task;
       (task = atomic_fetch_add (&job->next_task, 1)) < layout->n_blocks * job->n_parts;)
    {
      gint64 block = task % layout->n_blocks;
      gint64 first = anf_part_start (layout->n_patches, layout->n_blocks, block);

      product.n_patches = anf_part_start (layout->n_patches, layout->n_blocks, block + 1) - first;
      for (gint64 i = 0; block != held && i < product.n_patches; i++)
        {
          patches[i] = find_patch (layout, first + i);
          transform_patch (job, patches[i], inputs + i * product.n_channels);
        }
      held = block;
      multiply_part (job, patches, &product, task / layout->n_blocks);
    }
}

void
anf_integer_winograd (const AnfWindow *window, const AnfBytes *x, const AnfPacked *packed,
                      const AnfDestination *destination, void *scratch)
{
  Job job = { window, x, packed, destination, scratch, lay_out (destination->isa, window) };
  gint64 n_workers = MIN (anf_pool_get_threads (), anf_pool_count_cpus ());

  job.n_parts = MIN (anf_count_parts (n_workers, job.layout.n_blocks),
                     anf_count_parts (window->out_channels, TASK_FILTERS));
  anf_parallel_for (MIN (n_workers, job.layout.n_blocks * job.n_parts), work, &job);
}
