/* One thing that a stage did to a node, in words that outlive the snapshots. */
#pragma once

#include "debug/step.h"
#include "dump/folder.h"

typedef struct
{
  char *id;
  char *summary; /* NULL for a node that came and went between two snapshots */
} AnfMention;

/* A list of AnfMention. */
GPtrArray *anf_mentions_new (void);
void anf_mentions_add (GPtrArray *mentions, const AnfNode *node);

typedef struct
{
  const AnfSnapshot *snapshot; /* the first that shows the outcome */
  guint order;                 /* within that snapshot */
  char *stage;
  AnfEventKind kind;
  gboolean is_exact;  /* recorded, not inferred */
  gboolean is_remark; /* a rule declined, for the reason in @details; @kind means nothing */
  GPtrArray *rules;   /* their names, in the order that they fired; empty unless recorded */
  GPtrArray *from;    /* mentions of nodes of the snapshot before */
  GPtrArray *into;    /* of @snapshot */
  GPtrArray *details; /* lines of text */
} AnfChapter;

void anf_chapter_free (AnfChapter *chapter);

/* For event @i of @step. Of many nodes that are removed together, it keeps those in @keys. */
AnfChapter *anf_chapter_new (const AnfSnapshot *snapshot, const AnfStageStep *step, guint i,
                             GHashTable *keys);
AnfChapter *anf_chapter_new_remark (const AnfSnapshot *snapshot, const AnfStageStep *step, guint i);

/* That @nodes are in @snapshot, which has none before it. */
AnfChapter *anf_chapter_new_beginning (const AnfSnapshot *snapshot, const GPtrArray *nodes);

/* Puts the chapters of one snapshot in order, and joins those that tell of one change: a fusion in
 * several steps, or the copies of one node. */
void anf_chapters_tidy (GPtrArray *chapters);
