#include "core/lexicon.h"

#include "core/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FIRST_SLOTS 16

typedef struct
{
  AnfEntry *entry;
  guint32 hash;
  guint32 length; /* modulo 2^32, which with the hash is as good as all of it */
} Slot;

struct _AnfLexicon
{
  Slot *slots;
  gsize n_slots; /* a power of two */
  gsize n_entries;
  AnfSlab *slab;
  gboolean owns_slab;
  GDestroyNotify free_value;
};

AnfLexicon *
anf_lexicon_new (AnfSlab *slab, GDestroyNotify free_value)
{
  AnfLexicon lexicon = { g_new0 (Slot, FIRST_SLOTS),
                         FIRST_SLOTS,
                         0,
                         slab != NULL ? slab : anf_slab_new (),
                         slab == NULL,
                         free_value };

  return g_memdup2 (&lexicon, sizeof lexicon);
}

void
anf_lexicon_free (AnfLexicon *lexicon)
{
  for (gsize i = 0; lexicon->free_value != NULL && i < lexicon->n_slots; i++)
    if (lexicon->slots[i].entry != NULL && lexicon->slots[i].entry->value != NULL)
      lexicon->free_value (lexicon->slots[i].entry->value);
  if (lexicon->owns_slab)
    anf_slab_free (lexicon->slab);
  g_free (lexicon->slots);
  g_free (lexicon);
}

/* Texts that differ only in their last byte lie side by side. Ids are mostly counted up, so ten of
 * them share each wait for memory. */
static guint32
hash_text (const guchar *text, gsize length)
{
  return length > 0 ? XXH3_64bits (text, length - 1) + text[length - 1] : 0;
}

/* Such neighbours step aside together, and far enough to clear the run that is in their way. */
static gsize
step_of (guint32 hash)
{
  return hash >> 20 | 1;
}

static gboolean
has_room (const AnfLexicon *lexicon, gsize n_entries)
{
  return n_entries <= lexicon->n_slots / 5 * 4;
}

void
anf_lexicon_reserve (AnfLexicon *lexicon, gsize n_entries)
{
  g_autofree Slot *old = NULL;
  gsize n_old = lexicon->n_slots;

  if (has_room (lexicon, n_entries))
    return;
  old = lexicon->slots;
  while (!has_room (lexicon, n_entries))
    lexicon->n_slots *= 2;
  lexicon->slots = g_new0 (Slot, lexicon->n_slots);
  anf_prefer_huge_pages (lexicon->slots, lexicon->n_slots * sizeof (Slot));
  for (const Slot *slot = old; slot < old + n_old; slot++)
    if (slot->entry != NULL)
      {
        gsize i = slot->hash;

        while (lexicon->slots[i &= lexicon->n_slots - 1].entry != NULL)
          i += step_of (slot->hash);
        lexicon->slots[i] = *slot;
      }
}

AnfEntry *
anf_lexicon_enter (AnfLexicon *lexicon, gconstpointer text, gsize length)
{
  guint32 hash = hash_text (text, length);
  AnfEntry *entry;
  Slot *slot;

  for (gsize i = hash; (slot = &lexicon->slots[i & (lexicon->n_slots - 1)])->entry != NULL;
       i += step_of (hash))
    if (slot->hash == hash && slot->length == (guint32) length
        && memcmp (slot->entry->text, text, length) == 0)
      return slot->entry;

  entry = anf_slab_alloc (lexicon->slab, sizeof (AnfEntry) + length + 1);
  memcpy (entry->text, text, length);
  *slot = (Slot){ entry, hash, length };
  anf_lexicon_reserve (lexicon, ++lexicon->n_entries);
  return entry;
}
