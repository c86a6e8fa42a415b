/* A node's history across all the stages of a dump: where it came from, and what became of it. */
#pragma once

#include "debug/chapter.h"

#include <gio/gio.h>

typedef struct
{
  const AnfSnapshot *start; /* the first that has the nodes asked for; NULL if none has */
  GPtrArray *subjects;      /* mentions of those */
  gboolean is_in_first; /* they, or what they came from, are in a compilation's first snapshot */
  GPtrArray *chapters;  /* of AnfChapter, by row */

  const AnfSnapshot
      *end; /* the last snapshot on the main line of the last compilation that has them */
  GPtrArray *survivors; /* mentions of what stands for them there */

  GPtrArray *doubtful; /* the snapshots that were read with warnings. It goes past torn ones */
  GPtrArray *errors;   /* of GError, for files that can't be read. The story goes past them */
} AnfStory;

/* @spec names nodes as for anf_nodes_look_up(), in the snapshot @at. If that is NULL, an id is
 * looked for in the first snapshot that has it, a name or op in the first of each compilation, and
 * a source line in all. If @cancellable, which may be NULL, is cancelled, the story has gaps. */
AnfStory *anf_story_new (const AnfDump *dump, const char *spec, const AnfSnapshot *at,
                         GCancellable *cancellable);
void anf_story_free (AnfStory *story);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfStory, anf_story_free)
