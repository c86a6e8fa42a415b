/* A snapshot's text as lines that know their nodes, and the difference between two such texts. */
#pragma once

#include "debug/diff.h"

/* In bytes. The rest of a line is left out, and a note says how much that is. */
#define ANF_LONGEST_LINE 4000

/* Bytes of a line, or lines of a listing. */
typedef struct
{
  guint start;
  guint end;
} AnfRange;

typedef struct
{
  const char *text;    /* valid UTF-8 without line breaks or control characters, but for tabs */
  const AnfNode *node; /* that it defines or goes on about: a value, a graph's node, or NULL */
  guint number;        /* in its file, from 1 */

  /* Only in a comparison. */
  AnfChange change; /* none, added or removed */
  AnfRange words;   /* of the listing's @words: those in which it differs from its counterpart */
  gboolean is_folded;
} AnfLine;

typedef struct _AnfListing AnfListing;

struct _AnfListing
{
  const char *syntax;  /* see anf_reader_syntax() */
  gboolean is_printed; /* from the module, since its file is not text */
  gboolean is_comparison;
  GArray *lines; /* of AnfLine */
  GArray *words; /* of AnfRange */
  guint n_added; /* lines */
  guint n_removed;

  /*< private >*/
  GHashTable *heads; /* node -> the index of its first line */
  GStringChunk *strings;
  AnfListing *sides[2];
};

/* Reads the file that @module came from. The module must outlive the listing. */
AnfListing *anf_listing_read (const AnfModule *module, GError **error);

/* Takes the listings of the two sides of @diff. The result has the lines of @after, in their order,
 * and among them those of @before that are gone. Lines of nodes that @diff calls unchanged are
 * equal, whatever their numbers and order, and lines that belong to no node are not compared. Those
 * far from any change are folded. */
AnfListing *anf_listing_compare (AnfListing *before, AnfListing *after, const AnfDiff *diff);

AnfListing *anf_listing_new (const char *syntax);
void anf_listing_free (AnfListing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfListing, anf_listing_free)

static inline AnfLine *
anf_listing_line (const AnfListing *listing, guint i)
{
  return &g_array_index (listing->lines, AnfLine, i);
}

/* The line that defines @node and those that go on about it. It is empty if there is none. */
AnfRange anf_listing_find (const AnfListing *listing, const AnfNode *node);

/* Moves @line on to the next that has @text in any case, going round at the ends. It starts with
 * @line itself, and @step is +1 or -1. */
gboolean anf_listing_search (const AnfListing *listing, const char *text, int step, guint *line);

/* Unfolds @lines and a few around them. Returns whether any was folded. */
gboolean anf_listing_unfold (AnfListing *listing, AnfRange lines);

typedef enum
{
  ANF_PAGE_ROW_LINE,
  ANF_PAGE_ROW_FOLD,
  ANF_PAGE_ROW_ABOVE, /* all that comes before the page */
  ANF_PAGE_ROW_BELOW,
} AnfPageRowKind;

typedef struct
{
  AnfPageRowKind kind;
  AnfRange lines;
} AnfPageRow;

/* As many AnfPageRows around @line as a text widget lays out at ease. They cover all lines. */
GArray *anf_listing_page (const AnfListing *listing, guint line);
