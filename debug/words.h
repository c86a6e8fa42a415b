/* Comparing lines of any format word by word, without the numbers that compilers hand out. */
#pragma once

#include "debug/listing.h"

typedef struct
{
  AnfRange bytes;
  guint64 key; /* equal for words that differ only in a counter or an address */
} AnfWord;

/* An array of AnfWord. All references, such as "%12" and "@f", are equal but for those in the set
 * @telling, which equal nothing on the other side. */
GArray *anf_words_split (const char *line, GHashTable *telling, guint side);
gboolean anf_words_equal (const GArray *a, const GArray *b);

/* Appends to @ranges[0] the bytes of the words that only @a has, and to @ranges[1] those of @b. */
void anf_words_compare (const GArray *a, const GArray *b, GArray *ranges[2]);
