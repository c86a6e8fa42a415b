/* Lineage: what the passes did to nodes, and what they declined to do. Nodes are named by id, as
 * most of them no longer exist. The strings belong to the module. */
#pragma once

#include <glib.h>

typedef enum
{
  ANF_EVENT_CREATED, /* the new nodes were added for the sake of the old, which may remain */
  ANF_EVENT_CHANGED, /* the old node became the new one, often under the same id */
  ANF_EVENT_CLONED,  /* the new node is a copy of the old, which may remain */
  ANF_EVENT_MERGED,  /* the old nodes were duplicates of the new */
  ANF_EVENT_FUSED,   /* the new node does the work of all the old */
  ANF_EVENT_FOLDED,  /* the old nodes' work was done at compile time, and is in the new */
  ANF_EVENT_REMOVED, /* the old nodes are gone; their readers, if any, read the new */
} AnfEventKind;

const char *anf_event_kind_name (AnfEventKind kind);
gboolean anf_event_kind_from_name (const char *name, AnfEventKind *kind);

/* Immutable and shared. */
typedef struct
{
  AnfEventKind kind;
  gatomicrefcount n_sharers;
  const char *stage;
  const char *rule;
  guint n_old;
  guint n_new;
  const char **new_ids;
  const char *old_ids[];
} AnfEvent;

/* The caller fills in the ids. */
AnfEvent *anf_event_new (AnfEventKind kind, const char *stage, const char *rule, guint n_old,
                         guint n_new);

/* Both accept NULL. */
AnfEvent *anf_event_ref (AnfEvent *event);
void anf_event_unref (AnfEvent *event);

/* Why a rule that matched a node did not rewrite it. */
typedef struct
{
  const char *stage;
  const char *rule;
  const char *node_id;
  const char *text;
} AnfRemark;
