/* Sharing work among threads only where that pays. */
#pragma once

#include "core/pool.h"

/* Fewer elements than this, or a few times as many multiplications, are done before a worker would
 * have joined in. */
#define ANF_LEAST_SHARED_ELEMENTS 32768
#define ANF_PRODUCTS_PER_ELEMENT 4

static inline void
anf_share (gint64 n_elements, gint64 n_tasks, AnfTaskFunc func, gpointer data)
{
  if (n_elements >= ANF_LEAST_SHARED_ELEMENTS)
    anf_parallel_for (n_tasks, func, data);
  else
    for (gint64 task = 0; task < n_tasks; task++)
      func (task, data);
}

/* For @n_sums sums of @depth products each, whose count may not fit in an integer. */
static inline gint64
anf_product_work (gint64 n_sums, gint64 depth)
{
  return n_sums * MIN (depth, ANF_LEAST_SHARED_ELEMENTS * ANF_PRODUCTS_PER_ELEMENT)
         / ANF_PRODUCTS_PER_ELEMENT;
}

static inline gint64
anf_count_parts (gint64 length, gint64 part)
{
  return (length + part - 1) / part;
}

/* Where part @i begins, if @length is cut into @n_parts that differ by at most 1. */
static inline gint64
anf_part_start (gint64 length, gint64 n_parts, gint64 i)
{
  return length / n_parts * i + MIN (i, length % n_parts);
}
