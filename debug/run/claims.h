/* What a stage claims of its nodes: that each has the value of some nodes of the snapshot before.
 */
#pragma once

#include "debug/run/record.h"

typedef enum
{
  ANF_CLAIM_SAME,      /* it is that node, a copy of it, or was made to replace it */
  ANF_CLAIM_STANDS_IN, /* it was there already, and has taken over that node's readers */
  ANF_CLAIM_GRADIENT,  /* it was made for that node, so it may be a part of its gradient */
} AnfClaimKind;

typedef struct
{
  AnfClaimKind kind;
  const AnfNode *node;   /* of the snapshot before */
  const AnfEvent *event; /* the last on the way from there, or NULL */
  gboolean is_in_step;   /* the two run equally often, and in one order */
  guint cursor;
} AnfClaim;

typedef struct _AnfClaims AnfClaims;

AnfClaims *anf_claims_new (AnfModule *before, AnfModule *after);
void anf_claims_free (AnfClaims *claims);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfClaims, anf_claims_free)

/* An array of AnfClaim for a node of @after, or NULL. */
GArray *anf_claims_of (const AnfClaims *claims, const AnfNode *node);

/* What @record, of the snapshot before, has for tensor @item of @items, which the claiming node
 * gives on its run number @run. NULL if there is nothing to compare it with. */
AnfTensor *anf_claim_expect (AnfClaim *claim, const AnfRecord *record, guint run,
                             AnfTensor *const *items, guint n_items, guint item);
