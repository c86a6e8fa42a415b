/* The new graphs of one Grad, while they are being written. Their nodes state the types that the
 * forward values have, and get their lineage once it is clear which of them stay. */
#pragma once

#include "ir/rewriter.h"
#include "passes/grad/activity.h"

typedef struct
{
  AnfModule *module;
  AnfActivity *activity;
  GHashTable *copied;   /* a new node -> the old one that it is a copy of */
  GHashTable *caused;   /* any other new node -> the old one that it is there for */
  GHashTable *silenced; /* a graph -> its copy without effects */
  guint n_copies;
} AnfExpansion;

typedef struct
{
  AnfExpansion *expansion;
  AnfGraph *graph;
  AnfNode *returner; /* of what was copied, until the draft is closed */

  /* What new nodes are tied to: as its gradient, or else as a part of it. */
  const AnfNode *cause;
  gboolean is_backward;
} AnfGraphDraft;

/* The node, from before the expansion, that @node goes back to. */
AnfNode *anf_expansion_origin (const AnfExpansion *expansion, const AnfNode *node);

AnfGraphDraft anf_graph_draft_new (AnfExpansion *expansion, const AnfGraph *namesake,
                                   const char *suffix);

/* Starts a draft as a copy of @source, with its calls inlined. If @is_repeat, the effects are left
 * out, as they have happened. Fails, without a node to blame, if the copies grow past the limit. */
gboolean anf_graph_draft_copy (AnfGraphDraft *draft, const AnfGraph *source, gboolean is_repeat,
                               GError **error);

/* Copies a node that applies no graph, with the inputs that @copies has, and enters it there. */
AnfNode *anf_graph_draft_repeat (AnfGraphDraft *draft, const AnfNode *node, GHashTable *copies);

AnfNode *anf_graph_draft_add_parameter (AnfGraphDraft *draft, const AnfTensorType *type);

/* These take @value and @attrs. */
AnfNode *anf_graph_draft_add_constant (AnfGraphDraft *draft, AnfTensor *value);
AnfNode *anf_graph_draft_add_op (AnfGraphDraft *draft, const AnfOp *op, AnfAttrs *attrs,
                                 const AnfTensorType *type, guint n_args, AnfNode *const *args);

/* A branch or a loop, whose results have @types, an array of AnfTensorType. */
AnfNode *anf_graph_draft_add_control (AnfGraphDraft *draft, const AnfOp *op, AnfAttrs *attrs,
                                      GArray *types, GPtrArray *args);

/* Result @i of @node, which may be its only one. */
AnfNode *anf_graph_draft_add_item (AnfGraphDraft *draft, AnfNode *node, guint i);
AnfNode *anf_graph_draft_add_index (AnfGraphDraft *draft, gint64 value);
AnfNode *anf_graph_draft_add_shape (AnfGraphDraft *draft, AnfNode *value);
AnfNode *anf_graph_draft_add_filled (AnfGraphDraft *draft, const AnfTensorType *type,
                                     AnfNode *shape, double value);

/* Nothing reads @node. */
void anf_graph_draft_remove (AnfGraphDraft *draft, AnfNode *node);

/* What the copied graph returns. */
GPtrArray *anf_graph_draft_list_results (const AnfGraphDraft *draft);

/* Ends the graph with a Return of @results, and removes what is left unread. */
void anf_graph_draft_close (AnfGraphDraft *draft, GPtrArray *results);

/* Leaves the graph with the parameters in @kept, in that order. The others are unread. */
void anf_graph_draft_keep_parameters (AnfGraphDraft *draft, GPtrArray *kept);
