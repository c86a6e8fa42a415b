/* Each lane has a query of its own. So the keys and the values are read where they lie, an element
 * at a time, and a softmax never works across lanes. The keys come in blocks, and each block
 * updates the weighted mean of the values so far. */
#include "kernels/cpu/inner/functions.h"

#define WIDTH ((gint64) TILE_VECTORS * LANES)
#define BLOCK_KEYS 64

/* Longer queries and values are taken in parts. */
#define MOST_FEATURES 128

/* A number for each query. */
typedef Vector Row[TILE_VECTORS];

INLINE void
add_tile (const AnfMatrix *a, const guint n_rows, const Row *b, const guint n_vectors,
          const Vector *kept, Row *result)
{
  Vector sums[ANF_TILE_ROWS][TILE_VECTORS];

  UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < n_vectors; v++)
      sums[r][v] = kept != NULL ? result[r][v] * kept[v] : splat (0);
  for (gint64 k = 0; k < a->columns; k++)
    UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < n_vectors; v++)
        sums[r][v] += *anf_matrix_at (a, r, k) * b[k][v];
  UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < n_vectors; v++)
      result[r][v] = sums[r][v];
}

INLINE void
add_tiles (AnfMatrix a, const Row *b, const guint n_vectors, const Vector *kept, Row *result)
{
  for (gint64 n_rows; a.rows > 0;
       a.data += n_rows * a.row_stride, a.rows -= n_rows, result += n_rows)
    if (a.rows >= ANF_TILE_ROWS)
      add_tile (&a, n_rows = ANF_TILE_ROWS, b, n_vectors, kept, result);
    else if (a.rows >= 2)
      add_tile (&a, n_rows = 2, b, n_vectors, kept, result);
    else
      add_tile (&a, n_rows = 1, b, n_vectors, kept, result);
}

/* result = a * b + result * kept. Without @kept, the result is not read. */
static void
add_product (AnfMatrix a, const Row *b, guint n_vectors, const Vector *kept, Row *result)
{
  UNROLLED for (guint size = 1; size <= TILE_VECTORS; size++) if (n_vectors == size)
      add_tiles (a, b, size, kept, result);
}

/* Each column of @x, which has a row for each query, becomes one of @rows. */
static void
spread (AnfMatrix x, Row *rows)
{
  AnfMatrix columns = anf_matrix_transposed (x);

  for (gint64 i = 0; (x.row_stride == 0 || x.rows % LANES != 0) && i < x.columns; i++)
    UNROLLED for (guint v = 0; v < TILE_VECTORS; v++) rows[i][v] =
        splat (*anf_matrix_at (&x, 0, i));
  if (x.row_stride != 0)
    INNER (copy_matrix) (&columns, (float *) rows, WIDTH);
}

/* A block of keys, and what the queries make of it. */
typedef struct
{
  const AnfHead *head;
  guint n_vectors;
  gint64 first, n_keys;
  Row scores[BLOCK_KEYS];
} Block;

#define FOR_EACH_VECTOR(block, n_rows)                                                             \
  for (gint64 i = 0; i < (n_rows); i++)                                                            \
    for (guint v = 0; v < (block)->n_vectors; v++)

/* @queries still holds what the last block left there. */
static void
find_scores (Block *block, Row *queries)
{
  const AnfHead *head = block->head;
  AnfMatrix keys = anf_matrix_columns (&head->keys, block->first, block->n_keys);
  /* A small factor comes first, or the product could overflow where the scores don't. */
  gboolean shrinks = fabs (head->scale) < 1;
  float scale = (float) head->scale;
  Row ones;

  UNROLLED for (guint v = 0; v < TILE_VECTORS; v++) ones[v] = splat (1);
  for (gint64 done = 0; done < keys.rows; done += MOST_FEATURES)
    {
      AnfMatrix part = anf_matrix_rows (&keys, done, MOST_FEATURES);

      if (block->first == 0 || keys.rows > MOST_FEATURES)
        {
          spread (anf_matrix_columns (&head->queries, done, part.rows), queries);
          FOR_EACH_VECTOR (block, shrinks ? part.rows : 0) queries[i][v] *= scale;
        }
      add_product (anf_matrix_transposed (part), queries, block->n_vectors, done > 0 ? ones : NULL,
                   block->scores);
    }
  FOR_EACH_VECTOR (block, shrinks || head->scale == 1 ? 0 : block->n_keys)
  block->scores[i][v] = __builtin_convertvector(
      __builtin_convertvector(block->scores[i][v], Doubles) * head->scale, Vector);
}

static void
fill_scores (Block *block)
{
  const AnfHead *head = block->head;
  const gint64 *strides = head->keep_strides;
  float flags[WIDTH][BLOCK_KEYS] = { { 0 } };
  Row keep[BLOCK_KEYS];

  for (gint64 row = 0; row < (strides[0] != 0 ? head->queries.rows : 1); row++)
    INNER (widen_bools)
  (head->keep + row * strides[0] + block->first * strides[1], strides[1] != 0 ? block->n_keys : 1,
   flags[row]);
  spread ((AnfMatrix){ flags[0], head->queries.rows, block->n_keys,
                       strides[0] != 0 ? BLOCK_KEYS : 0, strides[1] },
          keep);
  FOR_EACH_VECTOR (block, block->n_keys)
  block->scores[i][v] =
      choose (keep[i][v] == (float) head->kept, block->scores[i][v], splat (head->fill));
}

static void
mask_scores (Block *block)
{
  Row mask[BLOCK_KEYS];

  spread (anf_matrix_columns (&block->head->mask, block->first, block->n_keys), mask);
  FOR_EACH_VECTOR (block, block->n_keys) block->scores[i][v] += mask[i][v];
}

/* Of the softmax over the keys so far. */
typedef struct
{
  Row largest;
  Row total; /* of exp (score - largest). A NaN anywhere reaches it */
  Row kept;  /* the weight of all the blocks before the last */
} Progress;

/* Makes the scores into their weights among the keys so far. */
static void
weigh_scores (Block *block, Progress *progress)
{
  for (guint v = 0; v < block->n_vectors; v++)
    {
      Vector largest = progress->largest[v], total = splat (0), shift, earlier, share;

      for (gint64 i = 0; i < block->n_keys; i++)
        largest = RAISE (largest, block->scores[i][v]);
      shift = choose (largest == -INFINITY, splat (0), largest);
      for (gint64 i = 0; i < block->n_keys; i++)
        total += block->scores[i][v] = vector_decay (block->scores[i][v] - shift);
      earlier = progress->total[v] * vector_decay (progress->largest[v] - shift);
      total += earlier;
      share = choose (total == 0, splat (0), 1 / total);
      for (gint64 i = 0; i < block->n_keys; i++)
        block->scores[i][v] *= share;
      progress->largest[v] = largest;
      progress->total[v] = total;
      progress->kept[v] = earlier * share;
    }
}

/* For a query whose weights are all @weight, which is NaN or 0. */
static void
weigh_alike (const AnfMatrix *values, float weight, float *result)
{
  INNER (fill) (0, values->columns, result);
  for (gint64 key = 0; key < values->rows; key++)
    for (gint64 i = 0; i < values->columns; i++)
      result[i] += weight * *anf_matrix_at (values, key, i);
}

static void
attend_to (const AnfHead *head, AnfMatrix values, float *result)
{
  Row queries[MOST_FEATURES], means[MOST_FEATURES];
  Progress progress;
  Block block;

  block.head = head;
  block.n_vectors = anf_count_parts (head->queries.rows, LANES);
  UNROLLED for (guint v = 0; v < TILE_VECTORS; v++)
  {
    progress.largest[v] = splat (-INFINITY);
    progress.total[v] = splat (0);
  }
  for (block.first = 0; block.first < values.rows; block.first += BLOCK_KEYS)
    {
      AnfMatrix part = anf_matrix_rows (&values, block.first, BLOCK_KEYS);

      block.n_keys = part.rows;
      find_scores (&block, queries);
      if (head->keep != NULL)
        fill_scores (&block);
      if (head->mask.data != NULL)
        mask_scores (&block);
      weigh_scores (&block, &progress);
      add_product (anf_matrix_transposed (part), block.scores, block.n_vectors,
                   block.first > 0 ? progress.kept : NULL, means);
    }
  INNER (copy_matrix)
  (&(AnfMatrix){ (const float *) means, head->queries.rows, values.columns, 1, WIDTH }, result,
   head->values.columns);
  for (gint64 row = 0; row < head->queries.rows; row++)
    if (!(progress.total[row / LANES][row % LANES] > 0))
      weigh_alike (&values, head->zero_nan ? 0 : NAN, result + row * head->values.columns);
}

void
INNER (attend) (const AnfHead *head)
{
  for (gint64 done = 0; done < head->values.columns; done += MOST_FEATURES)
    attend_to (head, anf_matrix_columns (&head->values, done, MOST_FEATURES), head->result + done);
}
