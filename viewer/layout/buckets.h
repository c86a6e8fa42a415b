/* The elements of an array, grouped by one of their fields: adjacency lists in two allocations. */
#pragma once

#include <glib.h>

#define ANF_NONE G_MAXUINT

typedef struct
{
  guint *starts;
  guint *items; /* indexes into the array, ascending in each bucket */
} AnfBuckets;

/* @keys is the field in the first element. Each key is below @n_buckets. What @buckets held is
 * freed. */
void anf_buckets_fill (AnfBuckets *buckets, guint n_buckets, const guint *keys, guint n_elements,
                       gsize element_size);

/* Likewise for empty @buckets, and the guint at @key_offset in each element of @array. */
void anf_buckets_init (AnfBuckets *buckets, guint n_buckets, GArray *array, gsize key_offset);
void anf_buckets_clear (AnfBuckets *buckets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfBuckets, anf_buckets_clear)

static inline guint
anf_buckets_size (const AnfBuckets *buckets, guint bucket)
{
  return buckets->starts[bucket + 1] - buckets->starts[bucket];
}

static inline guint *
anf_buckets_items (const AnfBuckets *buckets, guint bucket)
{
  return buckets->items + buckets->starts[bucket];
}

/* @item points to each item of the bucket in turn. */
#define anf_buckets_foreach(buckets, bucket, item)                                                 \
  for (const guint *(item) = anf_buckets_items (buckets, bucket),                                  \
                   *item##_end = anf_buckets_items (buckets, (bucket) + 1);                        \
       (item) < item##_end; (item)++)

typedef struct
{
  double key;
  double tie;
  guint item;
} AnfKeyed;

/* By key, then by tie. It is stable, and quick on the short lists that layers mostly have. */
void anf_sort_keyed (AnfKeyed *list, guint length);
