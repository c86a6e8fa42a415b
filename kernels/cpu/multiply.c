/* Products whose right side changes from run to run. Each task packs what it needs of it, a slab at
 * a time, on its own stack, so the packed copy never leaves the cache. */
#include "kernels/cpu/isa.h"

#define SLAB_DEPTH 256
#define MOST_TILES_PER_TASK 48

/* Each task packs its panel anew, so it should have a good few tiles to use it on. */
#define LEAST_TILES_PER_TASK 8
#define TASKS_PER_THREAD 4

/* What a task takes of a product with few rows. */
#define STRIP_COLUMNS 256

typedef struct
{
  const AnfIsa *isa;
  const AnfMatrix *a, *b;
  const AnfEpilogue *epilogue;
  float *result;
  gint64 n_ranges; /* of rows */
} Product;

/* Runs @tile down the rows from @begin up to @end. Its runs start at @k, and its filters at
 * @column. */
static void
sweep (const Product *product, gint64 begin, gint64 end, gint64 k, gint64 column, gboolean is_last,
       AnfTile tile)
{
  const AnfEpilogue *whole = product->epilogue;
  AnfEpilogue epilogue = *whole;
  const float *runs[ANF_TILE_ROWS];

  if (whole->bias != NULL)
    epilogue.bias += column;
  tile.epilogue = is_last ? &epilogue : NULL;
  tile.runs = runs;
  tile.ahead.address = (const char *) product->result;
  tile.row_stride = product->b->columns;
  /* Even tiles: first all the longer ones, and then the others. */
  for (gint64 row = begin, n_tiles = anf_count_parts (end - begin, ANF_TILE_ROWS); n_tiles > 0;)
    {
      gint64 element = row * tile.row_stride + column, n_longer = (end - row) % n_tiles;
      gint64 n_alike = n_longer > 0 ? n_longer : n_tiles;

      tile.n_rows = anf_count_parts (end - row, n_tiles);
      tile.n_repeats = n_alike - 1;
      tile.run_advance = tile.n_rows * product->a->row_stride;
      tile.result = product->result + element;
      if (whole->addend != NULL)
        epilogue.addend = whole->addend + element;
      for (guint r = 0; r < tile.n_rows; r++)
        runs[r] = anf_matrix_at (product->a, row + r, k);
      product->isa->multiply_tile (&tile);
      if (is_last && whole->activation != NULL)
        anf_activate (product->isa, whole, column, tile.n_columns, tile.n_rows * n_alike,
                      tile.row_stride, tile.result);
      row += tile.n_rows * n_alike;
      n_tiles -= n_alike;
    }
}

/* One panel of columns, on one range of rows. */
static void
multiply_part (gint64 task, gpointer data)
{
  const Product *product = data;
  const AnfIsa *isa = product->isa;
  gint64 range = task % product->n_ranges, column = task / product->n_ranges * isa->tile_columns;
  gint64 rows = product->a->rows, k = 0;
  AnfMatrix panel = anf_matrix_columns (product->b, column, isa->tile_columns);
  gint64 n_slabs = MAX (anf_count_parts (panel.rows, SLAB_DEPTH), 1);
  _Alignas(ANF_ALIGNMENT) float packed[SLAB_DEPTH * ANF_MOST_TILE_COLUMNS];

  for (; n_slabs > 0; n_slabs--)
    {
      AnfMatrix slab = anf_matrix_rows (&panel, k, anf_count_parts (panel.rows - k, n_slabs));

      anf_pack_panel (isa, &slab, 1, packed);
      sweep (product, rows * range / product->n_ranges, rows * (range + 1) / product->n_ranges, k,
             column, n_slabs == 1,
             (AnfTile){ .n_columns = panel.columns,
                        .n_runs = 1,
                        .run_length = slab.rows,
                        .weights = packed,
                        .resume = k > 0 });
      k += slab.rows;
    }
}

static void
multiply_strip (gint64 task, gpointer data)
{
  const Product *product = data;
  const AnfIsa *isa = product->isa;
  const AnfEpilogue *epilogue = product->epilogue;
  gint64 first = task * STRIP_COLUMNS;
  AnfMatrix strip = anf_matrix_columns (product->b, first, STRIP_COLUMNS);

  (strip.row_stride == 1 ? isa->multiply_by_columns : isa->multiply_by_rows) (
      product->a, &strip, product->result + first, product->b->columns);
  if (epilogue->bias == NULL && epilogue->addend == NULL && !epilogue->relu && !epilogue->clips
      && epilogue->activation == NULL)
    return;
  /* A tile with no runs only applies the epilogue. */
  for (gint64 done = 0; done < strip.columns; done += isa->tile_columns)
    sweep (product, 0, product->a->rows, 0, first + done, TRUE,
           (AnfTile){ .n_columns = MIN (isa->tile_columns, strip.columns - done), .resume = TRUE });
}

void
anf_cpu_multiply (const AnfIsa *isa, const AnfMatrix *a, const AnfMatrix *b,
                  const AnfEpilogue *epilogue, float *result)
{
  Product product = { isa, a, b, epilogue, result };
  gint64 work = anf_product_work (a->rows * b->columns, b->rows), n_panels, n_tiles, to_balance;

  if (a->rows <= ANF_FEW_ROWS || (b->columns == 1 && b->row_stride == 1))
    {
      anf_share (work, anf_count_parts (b->columns, STRIP_COLUMNS), multiply_strip, &product);
      return;
    }
  n_panels = anf_count_parts (b->columns, isa->tile_columns);
  n_tiles = anf_count_parts (a->rows, ANF_TILE_ROWS);
  to_balance = anf_count_parts ((gint64) TASKS_PER_THREAD * anf_pool_get_threads (), n_panels);
  product.n_ranges = MAX (MIN (to_balance, n_tiles / LEAST_TILES_PER_TASK),
                          anf_count_parts (n_tiles, MOST_TILES_PER_TASK));
  anf_share (work, n_panels * product.n_ranges, multiply_part, &product);
}
