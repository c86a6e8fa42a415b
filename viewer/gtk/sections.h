/* What a pane says in words: sections of lines, some of them links. Any thread may make them. */
#pragma once

#include "debug/run/summary.h"
#include "debug/snippet.h"
#include "dump/folder.h"

/* Its strings are users' text as it came. All but @text may be NULL. */
typedef struct
{
  char *key;
  char *text;
  char *note; /* a quieter second line */
  gboolean is_strong;
  gboolean is_alarming;
  gboolean is_one_line; /* the text is shortened, and not wrapped */
  AnfSnippet *snippet;
  AnfSummary *histogram;

  /* Where the text leads: to a node, or to another snapshot and the node with that id there. */
  const AnfNode *node;
  const AnfSnapshot *snapshot;
  char *id;
} AnfDetail;

/* Adds a line to its note. @more may be NULL. */
void anf_detail_add_note (AnfDetail *detail, const char *words, const char *more);

typedef struct
{
  char *title; /* or NULL */
  GArray *details;
  guint n_open; /* the rest are shown on demand */
} AnfSection;

/* An array of AnfSection. */
GPtrArray *anf_sections_new (void);
void anf_sections_begin (GPtrArray *sections, const char *title, guint n_open);

/* These add to the last section. This one takes what @detail holds. */
void anf_sections_add (GPtrArray *sections, AnfDetail detail);

/* Leaves out an empty or NULL @text. */
void anf_sections_add_text (GPtrArray *sections, const char *key, const char *text);

/* Names @node, which may be any input, as its own graph does, and leads to it if it can be
 * selected. The result lasts until the next detail is added. */
AnfDetail *anf_sections_add_link (GPtrArray *sections, const char *key, const AnfNode *node);
