#include "kernels/cpu/isa.h"

/* An exponential costs about as much as this many multiplications. */
#define PRODUCTS_PER_SCORE 16

typedef struct
{
  const AnfIsa *isa;
  const AnfHead *first;
  AnfFindHead find;
  gconstpointer data;
  gint64 n_blocks; /* of a head's queries */
} Attention;

static void
attend_block (gint64 task, gpointer data)
{
  const Attention *attention = data;
  gint64 number = task / attention->n_blocks;
  gint64 first = task % attention->n_blocks * attention->isa->tile_columns;
  AnfHead head = *attention->first;

  attention->find (number, &head, attention->data);
  head.result += (number * head.queries.rows + first) * head.values.columns;
  head.queries = anf_matrix_rows (&head.queries, first, attention->isa->tile_columns);
  if (head.keep != NULL)
    head.keep += first * head.keep_strides[0];
  if (head.mask.data != NULL)
    head.mask = anf_matrix_rows (&head.mask, first, head.queries.rows);
  attention->isa->attend (&head);
}

void
anf_cpu_attend (const AnfIsa *isa, const AnfHead *first, gint64 n_heads, AnfFindHead find,
                gconstpointer data)
{
  Attention attention = { isa, first, find, data,
                          anf_count_parts (first->queries.rows, isa->tile_columns) };
  gint64 n_rows = MIN (n_heads * MAX (first->queries.rows, isa->lanes), ANF_LEAST_SHARED_ELEMENTS);

  anf_share (anf_product_work (n_rows * MIN (first->keys.columns, ANF_LEAST_SHARED_ELEMENTS),
                               first->keys.rows + first->values.columns + PRODUCTS_PER_SCORE),
             n_heads * attention.n_blocks, attend_block, &attention);
}
