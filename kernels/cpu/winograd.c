/* The image is cut into patches, and a task takes a block of those through some panels of filters.
 * The weights are transformed as they are used, a slab at a time: ready ones would be four times
 * the size, and take longer to fetch from memory than to make. */
#include "kernels/cpu/isa.h"

#include <stdatomic.h>

/* So many patches' sums stay in the L2 cache, beside a slab of weights. */
#define MOST_PATCHES_PER_BLOCK 36

/* With less, the transforms cost more than they save. */
#define LEAST_CHANNELS 16
#define LEAST_PIXELS 36

/* Added to strides that would be powers of two, whose lines would meet in the cache. */
#define SKEW (ANF_ALIGNMENT / (gint64) sizeof (float))

static const float zeros[ANF_PATCH_SLAB];

typedef struct
{
  const AnfIsa *isa;
  const AnfWindow *window;
  gint64 patches_across, patches_down, n_patches;
  gint64 n_slabs, n_panels, n_blocks;

  /* A thread's scratch has the transformed weights, the sums and the transformed inputs. */
  gint64 input_stride, sum_stride;
  gint64 sums_start, inputs_start, scratch_length;
} Plan;

typedef struct
{
  Plan plan;
  const float *x, *packed;
  const AnfEpilogue *epilogue;
  float *scratch, *result;

  gint64 n_workers;
  atomic_bool has_overflowed;
} Winograd;

gboolean
anf_cpu_winograd_pays (const AnfWindow *window)
{
  gint64 n_pixels = 1, n_padded = 1;

  for (const AnfWindowAxis *axis = &window->axes[1]; axis <= &window->axes[2]; axis++)
    {
      if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1)
        return FALSE;
      n_pixels *= axis->output;
      n_padded *= anf_count_parts (axis->output, ANF_PATCH_YIELD) * ANF_PATCH_YIELD;
    }
  return window->groups == 1 && MIN (window->in_channels, window->out_channels) >= LEAST_CHANNELS
         && window->batch * n_pixels >= LEAST_PIXELS && n_padded < 2 * n_pixels;
}

static Plan
make_plan (const AnfIsa *isa, const AnfWindow *window)
{
  Plan plan = { isa, window, anf_count_parts (window->axes[2].output, ANF_PATCH_YIELD),
                anf_count_parts (window->axes[1].output, ANF_PATCH_YIELD) };
  gint64 block_patches;

  plan.n_patches = window->batch * plan.patches_down * plan.patches_across;
  plan.n_slabs = anf_count_parts (window->in_channels, ANF_PATCH_SLAB);
  plan.n_panels = anf_count_parts (window->out_channels, isa->tile_columns);
  plan.n_blocks = anf_count_parts (plan.n_patches, MOST_PATCHES_PER_BLOCK);
  block_patches =
      anf_count_parts (anf_count_parts (plan.n_patches, plan.n_blocks), ANF_PATCH_HANDFUL)
      * ANF_PATCH_HANDFUL;
  plan.input_stride = block_patches * ANF_PATCH_SLAB + SKEW;
  plan.sum_stride = block_patches * ANF_MOST_TILE_COLUMNS + SKEW;
  plan.sums_start = 2 * ANF_PATCH_SIDE * (ANF_PATCH_SLAB * isa->tile_columns + SKEW);
  plan.inputs_start = plan.sums_start + ANF_PATCH_POINTS * plan.sum_stride;
  plan.scratch_length = plan.inputs_start + plan.n_slabs * ANF_PATCH_POINTS * plan.input_stride;
  return plan;
}

gint64
anf_cpu_winograd_scratch (const AnfIsa *isa, const AnfWindow *window, guint n_threads)
{
  Plan plan = make_plan (isa, window);

  return MIN (n_threads, plan.n_blocks * plan.n_panels) * plan.scratch_length
         * (gint64) sizeof (float);
}

/* The top left pixel of a patch's yield. */
typedef struct
{
  gint64 image, y, x;
} Corner;

static Corner
find_corner (const Plan *plan, gint64 patch)
{
  gint64 row = patch / plan->patches_across;

  return (Corner){ row / plan->patches_down, row % plan->patches_down * ANF_PATCH_YIELD,
                   patch % plan->patches_across * ANF_PATCH_YIELD };
}

static void
transform_patch (const Winograd *winograd, gint64 patch, float *inputs)
{
  const Plan *plan = &winograd->plan;
  const AnfWindowAxis *height = &plan->window->axes[1], *width = &plan->window->axes[2];
  gint64 n_channels = plan->window->in_channels, offsets[ANF_PATCH_POINTS];
  Corner corner = find_corner (plan, patch);
  const float *pixels[ANF_PATCH_POINTS];

  for (gint64 i = 0, y = corner.y - height->pad_begin; i < ANF_PATCH_POINTS; y++)
    for (gint64 k = 0, x = corner.x - width->pad_begin; k < ANF_PATCH_SIDE; k++, x++)
      offsets[i++] = y >= 0 && y < height->input && x >= 0 && x < width->input
                         ? ((corner.image * height->input + y) * width->input + x) * n_channels
                         : -1;
  for (gint64 first = 0; first < n_channels; first += ANF_PATCH_SLAB)
    {
      for (guint i = 0; i < ANF_PATCH_POINTS; i++)
        pixels[i] = offsets[i] >= 0 ? winograd->x + offsets[i] + first : zeros;
      plan->isa->transform_patch (pixels, MIN (n_channels - first, ANF_PATCH_SLAB), inputs,
                                  plan->input_stride);
      inputs += ANF_PATCH_POINTS * plan->input_stride;
    }
}

static gboolean
finish_patch (const Winograd *winograd, gint64 patch, gint64 first_filter, gint64 n_filters,
              const float *sums)
{
  const Plan *plan = &winograd->plan;
  gint64 height = plan->window->axes[1].output, width = plan->window->axes[2].output;
  gint64 stride = plan->window->out_channels, offsets[ANF_PATCH_YIELD * ANF_PATCH_YIELD];
  Corner corner = find_corner (plan, patch);
  AnfEpilogue epilogue = *winograd->epilogue;

  for (gint64 i = 0, y = corner.y; y < corner.y + ANF_PATCH_YIELD; y++)
    for (gint64 x = corner.x; x < corner.x + ANF_PATCH_YIELD; x++)
      offsets[i++] = y < height && x < width
                         ? ((corner.image * height + y) * width + x) * stride + first_filter
                         : -1;
  if (epilogue.bias != NULL)
    epilogue.bias += first_filter;
  if (!plan->isa->finish_patch (sums, plan->sum_stride, n_filters, &epilogue, offsets,
                                winograd->result))
    return FALSE;
  for (gint64 y = 0; epilogue.activation != NULL && y < MIN (height - corner.y, ANF_PATCH_YIELD);
       y++)
    anf_activate (plan->isa, &epilogue, first_filter, n_filters,
                  MIN (width - corner.x, ANF_PATCH_YIELD), stride,
                  winograd->result + offsets[y * ANF_PATCH_YIELD]);
  return TRUE;
}

static const float *
find_panel (const Winograd *winograd, gint64 panel)
{
  const Plan *plan = &winograd->plan;

  return winograd->packed + panel * plan->isa->tile_columns * 9 * plan->window->in_channels;
}

/* The patches from @begin up to @end are transformed in @scratch. */
static gboolean
convolve_panel (const Winograd *winograd, gint64 begin, gint64 end, gint64 panel, float *scratch)
{
  const Plan *plan = &winograd->plan;
  gint64 n_channels = plan->window->in_channels, first_filter = panel * plan->isa->tile_columns;
  gint64 n_filters = MIN (plan->isa->tile_columns, plan->window->out_channels - first_filter);
  gint64 width = anf_count_parts (n_filters, plan->isa->lanes) * plan->isa->lanes;
  AnfPatchProduct product = {
    .n_patches = end - begin,
    .n_vectors = width / plan->isa->lanes,
    .inputs = scratch + plan->inputs_start,
    .input_stride = plan->input_stride,
    .next_weights = find_panel (winograd, panel),
    .tap_stride = n_channels * width,
    .transformed = scratch,
    .sums = scratch + plan->sums_start,
    .sum_stride = plan->sum_stride,
  };

  for (gint64 first = 0; first < n_channels; first += ANF_PATCH_SLAB)
    {
      product.n_channels = MIN (n_channels - first, ANF_PATCH_SLAB);
      product.resume = first > 0;
      product.weights = product.next_weights;
      product.next_weights = first + ANF_PATCH_SLAB < n_channels
                                 ? product.weights + ANF_PATCH_SLAB * width
                                 : find_panel (winograd, (panel + 1) % plan->n_panels);
      plan->isa->multiply_patches (&product);
      product.inputs += ANF_PATCH_POINTS * plan->input_stride;
    }
  for (gint64 patch = begin; patch < end; patch++)
    if (!finish_patch (winograd, patch, first_filter, n_filters,
                       product.sums + (patch - begin) * width))
      return FALSE;
  return TRUE;
}

/* Each worker has its own scratch, and an even share of all blocks' panels. */
static void
work (gint64 worker, gpointer data)
{
  Winograd *winograd = data;
  const Plan *plan = &winograd->plan;
  float *scratch = winograd->scratch + worker * plan->scratch_length;
  gint64 n_tasks = plan->n_blocks * plan->n_panels, first = n_tasks * worker / winograd->n_workers;

  for (gint64 task = first; task < n_tasks * (worker + 1) / winograd->n_workers; task++)
    {
      gint64 block = task / plan->n_panels, panel = task % plan->n_panels;
      gint64 begin = anf_part_start (plan->n_patches, plan->n_blocks, block);
      gint64 end = anf_part_start (plan->n_patches, plan->n_blocks, block + 1);

      for (gint64 patch = begin; (task == first || panel == 0) && patch < end; patch++)
        transform_patch (winograd, patch,
                         scratch + plan->inputs_start + (patch - begin) * ANF_PATCH_SLAB);
      if (!convolve_panel (winograd, begin, end, panel, scratch))
        atomic_store (&winograd->has_overflowed, TRUE);
      if (atomic_load (&winograd->has_overflowed))
        return;
    }
}

gboolean
anf_cpu_winograd (const AnfIsa *isa, const AnfWindow *window, const float *x, const float *packed,
                  const AnfEpilogue *epilogue, float *scratch, gint64 scratch_bytes, float *result)
{
  Winograd winograd = { make_plan (isa, window), x, packed, epilogue, scratch, result };

  winograd.n_workers =
      MIN (anf_pool_get_threads (),
           scratch_bytes / (winograd.plan.scratch_length * (gint64) sizeof (float)));
  anf_parallel_for (winograd.n_workers, work, &winograd);
  return !atomic_load (&winograd.has_overflowed);
}
