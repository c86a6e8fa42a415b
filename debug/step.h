/* What one stage did, as a list of events, whether the dump records them or a diff infers them.
 * Events name nodes by keys, which stand for one node on both sides of the step. */
#pragma once

#include "debug/diff.h"

/* A fusion's event names the fusion. If that keeps its nodes, this tells which is which. */
typedef struct
{
  const char *old_key;
  const char *new_key;
  guint event;
} AnfMove;

typedef struct
{
  AnfDiff *diff;
  GPtrArray *events; /* of AnfEvent, in order. Inferred ones have no stage or rule */
  GArray *moves;     /* of AnfMove */

  /*< private >*/
  GHashTable *nodes[2]; /* key -> node, before and after */
  GStringChunk *keys;
} AnfStageStep;

/* Takes @diff. */
AnfStageStep *anf_stage_step_new (AnfDiff *diff);
void anf_stage_step_free (AnfStageStep *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfStageStep, anf_stage_step_free)

/* Each is NULL if the node is not on that side. One that came and went is on neither. */
const AnfNode *anf_stage_step_node_before (const AnfStageStep *step, const char *key);
const AnfNode *anf_stage_step_node_after (const AnfStageStep *step, const char *key);

/* The keys of the nodes that only those calls among @keys run which the stage has removed. */
GHashTable *anf_stage_step_find_inlined (const AnfStageStep *step, GHashTable *keys);

/* The keys of the new nodes into which the stage has expanded those among @keys. */
GHashTable *anf_stage_step_find_expansions (const AnfStageStep *step, GHashTable *keys);

/* These turn a set of ids on one side into a set of keys, and back. A set of ids owns them. */
GHashTable *anf_stage_step_keys_of (const AnfStageStep *step, gboolean is_after, GHashTable *ids);
GHashTable *anf_stage_step_ids_of (const AnfStageStep *step, gboolean is_after, GHashTable *keys);
