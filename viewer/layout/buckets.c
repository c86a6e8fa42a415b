#include "viewer/layout/buckets.h"

#define LONGEST_INSERTION_SORT 24

void
anf_buckets_fill (AnfBuckets *buckets, guint n_buckets, const guint *keys, guint n_elements,
                  gsize element_size)
{
  gsize stride = element_size / sizeof (guint);
  guint *starts = g_new0 (guint, (gsize) n_buckets + 1);
  guint *items = g_new (guint, (gsize) n_elements + 1);

  for (guint i = 0; i < n_elements; i++)
    starts[keys[i * stride]]++;
  for (guint i = 0; i < n_buckets; i++)
    starts[i + 1] += starts[i];

  /* Filling each bucket from its end turns the ends into starts. */
  for (guint i = n_elements; i-- > 0;)
    items[--starts[keys[i * stride]]] = i;
  anf_buckets_clear (buckets);
  *buckets = (AnfBuckets){ starts, items };
}

void
anf_buckets_init (AnfBuckets *buckets, guint n_buckets, GArray *array, gsize key_offset)
{
  *buckets = (AnfBuckets){ 0 };
  anf_buckets_fill (buckets, n_buckets,
                    array->len > 0 ? G_STRUCT_MEMBER_P (array->data, key_offset) : NULL, array->len,
                    g_array_get_element_size (array));
}

void
anf_buckets_clear (AnfBuckets *buckets)
{
  g_free (buckets->starts);
  g_free (buckets->items);
}

static gboolean
precedes (const AnfKeyed *a, const AnfKeyed *b)
{
  return a->key < b->key || (a->key == b->key && a->tie < b->tie);
}

static int
compare_keyed (gconstpointer a, gconstpointer b, gpointer data)
{
  return precedes (b, a) - precedes (a, b);
}

void
anf_sort_keyed (AnfKeyed *list, guint length)
{
  if (length > LONGEST_INSERTION_SORT)
    {
      g_qsort_with_data (list, length, sizeof (AnfKeyed), compare_keyed, NULL);
      return;
    }
  for (guint i = 1; i < length; i++)
    {
      AnfKeyed moved = list[i];
      guint place = i;

      for (; place > 0 && precedes (&moved, &list[place - 1]); place--)
        list[place] = list[place - 1];
      list[place] = moved;
    }
}
