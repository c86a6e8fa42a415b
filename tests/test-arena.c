#include "passes/arena.h"

/* Returns the arena's size, having checked each step for overlaps. */
static gint64
pack_random (guint n_buffers, guint longest_life)
{
  g_autofree AnfBuffer *buffers = g_new (AnfBuffer, n_buffers);
  gint64 size;

  for (guint i = 0; i < n_buffers; i++)
    buffers[i] = (AnfBuffer){ (gint64) 64 * g_test_rand_int_range (0, 9), i,
                              i + g_test_rand_int_range (0, longest_life + 1) };
  size = anf_arena_pack (buffers, n_buffers);
  for (const AnfBuffer *a = buffers; a < buffers + n_buffers; a++)
    {
      g_assert_true (a->offset >= 0 && a->offset + a->bytes <= size);
      for (const AnfBuffer *b = a + 1; b < buffers + n_buffers && b->first <= a->last; b++)
        g_assert_true (MAX (a->offset, b->offset)
                       >= MIN (a->offset + a->bytes, b->offset + b->bytes));
    }
  return size;
}

static void
test_short_lives_reuse_memory (void)
{
  g_assert_cmpint (pack_random (2000, 3), <=, 8 * 512);
}

/* So many are alive at once that the linear method takes over. */
static void
test_crowded (void)
{
  g_assert_cmpint (pack_random (10000, 1000), <=, 1000 * 512);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/arena/short-lives", test_short_lives_reuse_memory);
  g_test_add_func ("/arena/crowded", test_crowded);
  return g_test_run ();
}
