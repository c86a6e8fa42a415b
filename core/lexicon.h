/* A set of texts, each with a place for a value. Parsers look up most of their words here, so it
 * takes them as they lie in the file, and finds or enters one in a single step. */
#pragma once

#include "core/slab.h"

typedef struct _AnfLexicon AnfLexicon;

typedef struct
{
  gpointer value; /* NULL until the caller sets it */
  char text[];    /* with a NUL after it */
} AnfEntry;

/* The entries are made in @slab, and so outlive the lexicon. With NULL they go with it. */
AnfLexicon *anf_lexicon_new (AnfSlab *slab, GDestroyNotify free_value);
void anf_lexicon_free (AnfLexicon *lexicon);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfLexicon, anf_lexicon_free)

/* Makes room for so many texts at once, which is cheaper than growing step by step. */
void anf_lexicon_reserve (AnfLexicon *lexicon, gsize n_entries);

/* @text may be any bytes. */
AnfEntry *anf_lexicon_enter (AnfLexicon *lexicon, gconstpointer text, gsize length);
