#include "debug/words.h"

#include "core/text.h"

/* Past this many pairs of words, all that lies between two lines' common ends counts as changed. */
#define MOST_PAIRS 250000

static gboolean
is_reference (const char *word)
{
  return *word == '%' || *word == '@';
}

static const char *
find_end (const char *word)
{
  const char *end = word + 1;

  if (is_reference (word))
    while (anf_text_is_word_byte (*end))
      end++;
  else if (anf_text_is_word_byte (*word) && *word != '/' && *word != '-')
    while (anf_text_is_word_byte (*end) && *end != '/' && *end != '-')
      end++;
  return end;
}

/* As in CNode_46, construct.16, Add-op3, [CNode]21 and 13_3_f, but not in f32, Conv2D or 0.5. */
static gboolean
is_counter (const char *line, const char *word, const char *digits)
{
  if (digits == word)
    return (word > line && word[-1] == ']') || word[strspn (word, "0123456789")] == '_';
  return digits[-1] == '_'
         || (digits[-1] == '.' && word + strspn (word, "0123456789") != digits - 1)
         || (digits == word + 2 && g_str_has_prefix (word, "op"));
}

static guint64
make_key (const char *line, const char *word, const char *end, GHashTable *telling, guint side)
{
  guint64 key = 5381;

  if (is_reference (word))
    {
      g_autofree char *reference = g_strndup (word, end - word);

      return g_hash_table_contains (telling, reference) ? side : (guchar) *word;
    }
  if (word[0] == '0' && word[1] == 'x')
    return 'x';
  for (const char *c = word; c < end;)
    if (g_ascii_isdigit (*c) && is_counter (line, word, c))
      c += strspn (c, "0123456789");
    else
      key = key * G_GUINT64_CONSTANT (0x100000001b3) + (guchar) *c++;
  return key;
}

GArray *
anf_words_split (const char *line, GHashTable *telling, guint side)
{
  GArray *words = g_array_sized_new (FALSE, FALSE, sizeof (AnfWord), 32);

  for (const char *start = line; *(start += strspn (start, " \t")) != '\0';)
    {
      const char *end = find_end (start);
      AnfWord word = { { start - line, end - line }, make_key (line, start, end, telling, side) };

      g_array_append_val (words, word);
      start = end;
    }
  return words;
}

static const AnfWord *
word_at (const GArray *words, guint i)
{
  return &g_array_index (words, AnfWord, i);
}

gboolean
anf_words_equal (const GArray *a, const GArray *b)
{
  for (guint i = 0; a->len == b->len && i < a->len; i++)
    if (word_at (a, i)->key != word_at (b, i)->key)
      return FALSE;
  return a->len == b->len;
}

/* Neighbours make one range. */
static void
add_word (GArray *ranges, const AnfWord *word)
{
  AnfRange *last = ranges->len > 0 ? &g_array_index (ranges, AnfRange, ranges->len - 1) : NULL;

  if (last != NULL && last->end + 1 >= word->bytes.start)
    last->end = word->bytes.end;
  else
    g_array_append_val (ranges, word->bytes);
}

/* The length of the longest common subsequence of each two tails, in rows of @n_b + 1. */
static guint16 *
measure_tails (const AnfWord *a, guint n_a, const AnfWord *b, guint n_b)
{
  guint16 *common = g_new0 (guint16, (n_a + 1) * (n_b + 1));

  for (guint i = n_a; i-- > 0;)
    for (guint j = n_b; j-- > 0;)
      {
        guint16 *cell = &common[i * (n_b + 1) + j];

        *cell = a[i].key == b[j].key ? cell[n_b + 2] + 1 : MAX (cell[n_b + 1], cell[1]);
      }
  return common;
}

void
anf_words_compare (const GArray *a, const GArray *b, GArray *ranges[2])
{
  const AnfWord *old = word_at (a, 0), *now = word_at (b, 0);
  guint n_old = a->len, n_now = b->len;
  g_autofree guint16 *common = NULL;

  for (; n_old > 0 && n_now > 0 && old->key == now->key; n_old--, n_now--)
    old++, now++;
  while (n_old > 0 && n_now > 0 && old[n_old - 1].key == now[n_now - 1].key)
    n_old--, n_now--;
  if (n_old * n_now <= MOST_PAIRS)
    common = measure_tails (old, n_old, now, n_now);
  for (guint i = 0, j = 0; i < n_old || j < n_now;)
    {
      gboolean has_both = common != NULL && i < n_old && j < n_now;
      guint cell = i * (n_now + 1) + j;

      if (has_both && old[i].key == now[j].key)
        i++, j++;
      else if (has_both ? common[cell + n_now + 1] >= common[cell + 1] : i < n_old)
        add_word (ranges[0], &old[i++]);
      else
        add_word (ranges[1], &now[j++]);
    }
}
