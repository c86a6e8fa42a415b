/* What the inspector says about a node or a stage, as plain lines of text. */
#pragma once

#include "viewer/gtk/page.h"

typedef struct
{
  const char *section; /* static */
  char *key;           /* or NULL */
  char *text;
  char *note;    /* a quieter second line, or NULL */
  AnfNode *link; /* what the text leads to, or NULL */
} AnfDetail;

/* Arrays of AnfDetail, whose strings are users' text as it came. */
GArray *anf_details_of_node (const AnfPage *page, const AnfNode *node);
GArray *anf_details_of_stage (const AnfPage *page);

/* A tensor's first elements, and its range if there are more. */
char *anf_details_summarize_tensor (const AnfTensor *tensor);
