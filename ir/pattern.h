/* Subgraph patterns, in the one language that rules and people write: see docs/patterns.md.
 *
 *   Relu(Add(Conv!, _))      Mul(?x, Sigmoid(?x))      Div(?x, 2) | Mul(?x, 0.5) */
#pragma once

#include "ir/op.h"

#define ANF_PATTERN_MAX_TERMS 128
#define ANF_PATTERN_MAX_VARIABLES 32

typedef struct _AnfPattern AnfPattern;

/* Errors give the column. */
AnfPattern *anf_pattern_parse (const char *text, GError **error);

/* Accepts NULL. */
void anf_pattern_free (AnfPattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfPattern, anf_pattern_free)

/* The names of the variables, without the ?, and of the ops. Both end in NULL. */
const char *const *anf_pattern_variables (const AnfPattern *pattern);
const char *const *anf_pattern_ops (const AnfPattern *pattern);

/* One way in which a pattern fits. */
typedef struct
{
  const AnfPattern *pattern;
  AnfNode *values[ANF_PATTERN_MAX_VARIABLES]; /* NULL for a variable in an alternative not taken */

  /* The CNodes that the pattern's ops stand for, in the order of its text. One may come twice. */
  guint n_nodes;
  AnfNode *nodes[ANF_PATTERN_MAX_TERMS];
  gboolean is_private[ANF_PATTERN_MAX_TERMS]; /* marked with ! */
} AnfMatch;

/* The pattern has a variable of this name. */
AnfNode *anf_match_get (const AnfMatch *match, const char *variable);

typedef enum
{
  ANF_MATCH_NONE,
  ANF_MATCH_FOUND,
  ANF_MATCH_GAVE_UP, /* after too much backtracking; the error is set */
} AnfMatchResult;

/* Finds the first way in which @pattern fits at @root, with no reader outside the match for the
 * nodes marked with !. Types are needed only where the pattern tests them. */
AnfMatchResult anf_pattern_match (const AnfPattern *pattern, AnfNode *root, AnfMatch *match,
                                  GError **error);

/* Offers each way to @accept until it returns TRUE. It is up to @accept to check the marks. */
typedef gboolean AnfMatchFunc (const AnfMatch *match, gpointer data);
AnfMatchResult anf_pattern_search (const AnfPattern *pattern, AnfNode *root, AnfMatchFunc *accept,
                                   gpointer data, GError **error);
