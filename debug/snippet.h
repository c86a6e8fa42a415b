/* The lines around one that a node came from. */
#pragma once

#include "ir/graph.h"

typedef struct
{
  char *file;  /* as it was recorded */
  GStrv lines; /* printable, and without the indentation that all have */
  guint first; /* the number of the first */
  guint own;   /* the number of the node's */
} AnfSnippet;

/* Reads the file, which if it is relative may lie in the current folder, or in or above that of the
 * snapshot @beside. NULL unless it still has the recorded text on the recorded line or, where no
 * text was recorded, has an absolute path and is no newer than the snapshot. */
AnfSnippet *anf_snippet_read (const AnfSource *source, const char *beside);

/* The end of a generated kernel's source, from its members on. NULL if the dump lacks it. */
AnfSnippet *anf_snippet_read_kernel (const AnfNode *node);

void anf_snippet_free (AnfSnippet *snippet);
