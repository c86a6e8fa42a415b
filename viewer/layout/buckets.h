/* The elements of an array, grouped by one of their fields: adjacency lists in two allocations. */
#pragma once

#include <glib.h>

typedef struct
{
  guint *starts;
  guint *items; /* indexes into the array, ascending in each bucket */
} AnfBuckets;

/* Each element of @array has a guint below @n_buckets at @key_offset. */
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
