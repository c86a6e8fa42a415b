#include "viewer/layout/buckets.h"

void
anf_buckets_init (AnfBuckets *buckets, guint n_buckets, GArray *array, gsize key_offset)
{
  gsize stride = g_array_get_element_size (array);

  buckets->starts = g_new0 (guint, (gsize) n_buckets + 1);
  buckets->items = g_new (guint, (gsize) array->len + 1);
  for (guint i = 0; i < array->len; i++)
    buckets->starts[G_STRUCT_MEMBER (guint, array->data, i * stride + key_offset)]++;
  for (guint i = 0; i < n_buckets; i++)
    buckets->starts[i + 1] += buckets->starts[i];

  /* Filling each bucket from its end turns the ends into starts. */
  for (guint i = array->len; i-- > 0;)
    buckets
        ->items[--buckets->starts[G_STRUCT_MEMBER (guint, array->data, i * stride + key_offset)]] =
        i;
}

void
anf_buckets_clear (AnfBuckets *buckets)
{
  g_free (buckets->starts);
  g_free (buckets->items);
}
