/* Integer convolutions and matrix products. A task gathers the patches of a block of pixels as
 * rows, a stretch of their depth at a time, and multiplies them by one panel of filters after
 * another. A matrix is an image with a pixel for each row. */
#include "kernels/cpu/integer/isa.h"

#include "kernels/reference/walk.h"

#define TASKS_PER_THREAD 4

/* So that no two threads write to one line of the cache. */
#define LEAST_TASK_FILTERS ANF_CACHE_LINE

typedef struct
{
  AnfPixels pixels; /* all of them */
  const AnfPacked *packed;
  AnfDestination destination;
  gint64 first_offset; /* in the result and the addend */
  gint64 n_blocks;     /* of the pixels */
  gint64 n_parts;      /* of a group's filters */
  gboolean
      shares_filters; /* neighbouring tasks have the same filters, rather than the same pixels */
} Product;

typedef struct
{
  AnfPixels pixels;
  gint64 group;
  gint64 gathered; /* where in the depth @rows begin, or -1 */
  _Alignas(ANF_ALIGNMENT) guint8 rows[ANF_BLOCK_ROWS * ANF_GATHERED_STRIDE];
  _Alignas(ANF_ALIGNMENT) gint16 words[ANF_BLOCK_DEPTH * ANF_MOST_PANEL_FILTERS];
} Block;

/* Bytes are multiplied with their zero point, whose share of each sum is taken off beforehand. */
static void
find_start (const Product *job, gint64 first_filter, gint64 n_filters, gint32 *start)
{
  const gint32 *starts = anf_packed_starts (job->packed) + first_filter;
  guint32 factor =
      job->packed->form == ANF_PACKED_BYTES ? anf_grid_unsigned_zero (&job->pixels.x.grid) : 1;

  for (gint64 i = 0; i < n_filters; i++)
    start[i] = (gint32) (factor * (guint32) starts[i]);
}

/* The weights that are used after those of @panel from depth @k on, in a block of panels from
 * @first up to @end. */
static AnfAhead
look_ahead (const Product *job, gint64 panel, gint64 k, gint64 first, gint64 end)
{
  const AnfPacked *packed = job->packed;
  gint64 width = job->destination.isa->panel_filters;

  if (++panel == end)
    {
      k = k + ANF_BLOCK_DEPTH < packed->depth ? k + ANF_BLOCK_DEPTH : 0;
      panel = k > 0 ? first : end;
    }
  return (AnfAhead){ anf_packed_panel (packed, panel) + k * width,
                     panel < packed->groups * packed->n_panels
                         ? MIN (packed->depth - k, ANF_BLOCK_DEPTH) * width
                         : 0 };
}

/* @first_filter is within the group. */
static void
sum_block (const Product *job, Block *block, gint64 first_filter, const AnfSums *sums)
{
  const AnfIntegerIsa *isa = job->destination.isa;
  const AnfPacked *packed = job->packed;
  const gint64 width = isa->panel_filters;
  const gint64 first = block->group * packed->n_panels + first_filter / width;
  const gint64 end = first + sums->stride / width;
  gint32 start[ANF_BLOCK_FILTERS];
  AnfPanelProduct product = { packed->form == ANF_PACKED_BYTES, sums->n_rows, .rows = block->rows,
                              .row_stride = ANF_GATHERED_STRIDE, .sum_stride = sums->stride };

  find_start (job, first * width, sums->stride, start);
  for (gint64 k = 0; k < packed->depth; k += ANF_BLOCK_DEPTH)
    {
      gint64 depth = MIN (packed->depth - k, ANF_BLOCK_DEPTH);

      if (block->gathered != k)
        isa->gather (&block->pixels, block->group, k, depth, product.takes_bytes, block->rows);
      block->gathered = k;
      product.n_steps = anf_count_parts (depth, 4) * (product.takes_bytes ? 1 : 2);
      product.start_stride = k > 0 ? sums->stride : 0;
      for (gint64 panel = first; panel < end; panel++)
        {
          const gint8 *weights = anf_packed_panel (packed, panel) + k * width;

          if (!product.takes_bytes)
            isa->widen_panel (weights, product.n_steps,
                              anf_packed_zero_points (packed) + panel * width, block->words);
          product.weights = product.takes_bytes ? (const void *) weights : block->words;
          product.sums = sums->sums + (panel - first) * width;
          product.start = k > 0 ? product.sums : start + (panel - first) * width;
          product.ahead = look_ahead (job, panel, k, first, end);
          isa->multiply_panel (&product);
        }
    }
}

/* Finishing would else wait for each line in turn. As a function of its own, this would be
 * dropped for having no effect. */
static inline __attribute__ ((always_inline)) void
fetch_destination (const AnfDestination *destination, const AnfSums *sums)
{
  const char *addend = destination->epilogue->addend.data;

  for (gint64 row = 0; destination->epilogue->output.rounds && row < sums->n_rows; row++)
    for (gint64 i = 0; i < sums->n_filters; i += ANF_CACHE_LINE)
      {
        gint64 at = sums->offsets[row] + sums->first_filter + i;

        __builtin_prefetch ((const char *) destination->result + at, 0, 2);
        if (addend != NULL)
          __builtin_prefetch (addend + at, 0, 2);
      }
}

static void
run_task (gint64 task, gpointer data)
{
  const Product *job = data;
  const AnfIntegerIsa *isa = job->destination.isa;
  const AnfPacked *packed = job->packed;
  gint64 n_parts = packed->groups * job->n_parts;
  gint64 part = job->shares_filters ? task / job->n_blocks : task % n_parts;
  gint64 index = job->shares_filters ? task % job->n_blocks : task / n_parts;
  gint64 n_units = anf_count_parts (packed->group_filters, LEAST_TASK_FILTERS);
  gint64 filter = anf_part_start (n_units, job->n_parts, part % job->n_parts) * LEAST_TASK_FILTERS;
  gint64 end =
      MIN (anf_part_start (n_units, job->n_parts, part % job->n_parts + 1) * LEAST_TASK_FILTERS,
           packed->group_filters);
  /* Wider blocks have to gather less often; narrower ones stay in the L1 cache. */
  gint64 most_filters = packed->depth > ANF_BLOCK_DEPTH || packed->form == ANF_PACKED_DEPTHWISE
                            ? ANF_BLOCK_FILTERS
                            : LEAST_TASK_FILTERS;
  _Alignas(ANF_ALIGNMENT) gint32 room[ANF_BLOCK_ROWS * ANF_BLOCK_FILTERS];
  gint64 offsets[ANF_BLOCK_ROWS];
  Block block;

  block.pixels = job->pixels;
  block.pixels.first = anf_part_start (job->pixels.count, job->n_blocks, index);
  block.pixels.count =
      anf_part_start (job->pixels.count, job->n_blocks, index + 1) - block.pixels.first;
  block.group = part / job->n_parts;
  block.gathered = -1;
  for (gint64 i = 0; i < block.pixels.count; i++)
    offsets[i] = job->first_offset + (block.pixels.first + i) * job->pixels.window->out_channels;
  for (; filter < end; filter += most_filters)
    {
      gint64 n_filters = MIN (end - filter, most_filters);
      AnfSums sums = { room,
                       anf_count_parts (n_filters, isa->panel_filters) * isa->panel_filters,
                       block.pixels.count,
                       offsets,
                       block.group * packed->group_filters + filter,
                       n_filters };

      fetch_destination (&job->destination, &sums);
      if (packed->form == ANF_PACKED_DEPTHWISE)
        isa->sum_depthwise (&block.pixels, packed, &sums);
      else
        sum_block (job, &block, filter, &sums);
      isa->finish (&job->destination, &sums);
    }
}

static void
run_product (Product *job)
{
  const AnfWindow *window = job->pixels.window;
  const AnfPacked *packed = job->packed;
  gint64 n_threads = anf_pool_get_threads ();
  gint64 n_wanted = n_threads > 1 ? TASKS_PER_THREAD * n_threads : 1;

  job->pixels.count = window->batch * window->axes[1].output * window->axes[2].output;
  job->n_blocks = anf_count_parts (job->pixels.count, ANF_BLOCK_ROWS);
  if (job->n_blocks > n_threads)
    job->n_blocks = anf_count_parts (job->n_blocks, n_threads) * n_threads;
  job->n_parts = MIN (anf_count_parts (n_wanted, job->n_blocks * packed->groups),
                      anf_count_parts (packed->group_filters, LEAST_TASK_FILTERS));
  job->shares_filters = packed->group_filters > job->pixels.count;
  anf_share (anf_product_work (job->pixels.count * window->out_channels, packed->depth),
             job->n_blocks * packed->groups * job->n_parts, run_task, job);
}

void
anf_integer_conv (const AnfIntegerIsa *isa, const AnfWindow *window, const AnfBytes *x,
                  const void *packed, const AnfIntegerEpilogue *epilogue, void *scratch,
                  void *result)
{
  Product job = { { window, FALSE, *x }, packed, { isa, epilogue, x->grid.scale, result } };

  if (job.packed->suits_winograd && anf_integer_winograd_pays (isa, window))
    anf_integer_winograd (window, x, packed, &job.destination, scratch);
  else
    run_product (&job);
}

void
anf_integer_conv_transpose (const AnfIntegerIsa *isa, const AnfWindow *window, const AnfBytes *x,
                            const void *packed, const AnfIntegerEpilogue *epilogue, void *result)
{
  run_product (
      &(Product){ { window, TRUE, *x }, packed, { isa, epilogue, x->grid.scale, result } });
}

static void
multiply (const AnfDestination *destination, gint64 rows, const AnfBytes *a,
          const AnfPacked *packed, gint64 first_offset)
{
  const AnfWindowAxis single = { 1, 1, 1, 1, 1 };
  AnfWindow window = {
    1, packed->depth, packed->group_filters, 1, { single, single, { rows, rows, 1, 1, 1 } }
  };

  run_product (&(Product){ { &window, FALSE, *a }, packed, *destination, first_offset });
}

void
anf_integer_gemm (const AnfIntegerIsa *isa, gint64 rows, const AnfBytes *a, const void *packed,
                  const AnfIntegerEpilogue *epilogue, void *result)
{
  multiply (&(AnfDestination){ isa, epilogue, a->grid.scale, result }, rows, a, packed, 0);
}

typedef struct
{
  AnfDestination destination;
  AnfBytes a;
  gint64 rows;
  AnfIntegerWeights b; /* the first */
  char *packed;
  gint64 packed_bytes; /* of each */
  AnfWalk walk;
} Batch;

static AnfIntegerWeights
describe_matrix (guint rank, const gint64 *dims)
{
  return (AnfIntegerWeights){ NULL, dims[rank - 1], dims[rank - 2], 1, 1, 1, dims[rank - 1] };
}

gint64
anf_integer_matmul_scratch (const AnfIntegerIsa *isa, guint b_rank, const gint64 *b_dims)
{
  AnfIntegerWeights b = describe_matrix (b_rank, b_dims);

  return anf_dims_product (b_rank - 2, b_dims) * (gint64) anf_integer_packed_bytes (isa, &b);
}

static void
pack_matrix (gint64 task, gpointer data)
{
  const Batch *batch = data;
  AnfIntegerWeights b = batch->b;

  b.data = (const char *) b.data + task * b.n_channels * b.n_filters;
  anf_integer_pack (batch->destination.isa, &b, batch->packed + task * batch->packed_bytes);
}

static void
multiply_pair (gint64 task, gpointer data)
{
  const Batch *batch = data;
  AnfWalk walk = batch->walk;
  AnfBytes a = batch->a;

  anf_walk_seek (&walk, task);
  a.data = (const char *) a.data + walk.offsets[0] * batch->rows * batch->b.n_channels;
  multiply (&batch->destination, batch->rows, &a,
            (const AnfPacked *) (batch->packed + walk.offsets[1] * batch->packed_bytes),
            task * batch->rows * batch->b.n_filters);
}

/* With few matrices, it is the work on each that is shared. */
static void
share_matrices (gint64 work, gint64 n_matrices, AnfTaskFunc func, Batch *batch)
{
  anf_share (n_matrices >= 2 * (gint64) anf_pool_get_threads () ? work : 0, n_matrices, func,
             batch);
}

void
anf_integer_matmul (const AnfIntegerIsa *isa, const AnfTensor *a, const AnfByteGrid *a_grid,
                    const AnfTensor *b, const AnfByteGrid *b_grid,
                    const AnfIntegerEpilogue *epilogue, void *scratch, AnfTensor *result)
{
  const guint8 zero_point = b_grid->zero_point;
  AnfIntegerEpilogue scaled = *epilogue;
  Batch batch = { { isa, &scaled, a_grid->scale, result->data },
                  { a->data, *a_grid },
                  a->dims[a->rank - 2],
                  describe_matrix (b->rank, b->dims),
                  scratch };

  scaled.weight_scales = &b_grid->scale;
  scaled.has_scale_per_filter = FALSE;
  batch.b.data = b->data;
  batch.b.is_signed = b_grid->is_signed;
  batch.b.zero_points = &zero_point;
  batch.packed_bytes = anf_integer_packed_bytes (isa, &batch.b);
  anf_walk_init (&batch.walk, result->rank - 2, result->dims);
  anf_walk_broadcast (&batch.walk, 0, a->rank - 2, a->dims);
  anf_walk_broadcast (&batch.walk, 1, b->rank - 2, b->dims);
  share_matrices (b->n_elements, anf_dims_product (b->rank - 2, b->dims), pack_matrix, &batch);
  share_matrices (anf_product_work (result->n_elements, batch.b.n_channels),
                  anf_dims_product (result->rank - 2, result->dims), multiply_pair, &batch);
}
