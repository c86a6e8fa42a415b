/* What can be known of each node without looking at the other snapshot's nodes, as hashes. */
#pragma once

#include "debug/matching.h"

/* 0 stands for what a node lacks, and for what either file leaves out altogether. */
typedef struct
{
  /* What it does. */
  guint64 op;
  guint64 attrs;
  guint64 constants; /* its constant arguments and their places, or a constant's own value */
  guint64 type;
  guint64 cone; /* the first three, of it and of all that it depends on */

  /* Where it comes from. */
  guint64 name;
  guint64 scope;
  guint64 realm;  /* the first part of its scope, which tells a gradient from its forward node */
  guint64 line;   /* its own source line */
  guint64 stack;  /* all its source lines */
  guint64 serial; /* its full name and serial numbers */
} AnfTraits;

/* A graph's node has a cone and a name. Its @scope is its name without numbers, and its @constants
 * has a bit set for each op and line in it. */
typedef struct
{
  AnfTraits *traits[2]; /* by node */

  /* Values and graph nodes, each after what it depends on, cycles apart. It goes by the inputs from
   * the entry's result, so the order of the text hardly matters. */
  GPtrArray *order[2];
} AnfSurvey;

AnfSurvey *anf_survey_new (const AnfMatching *matching);
void anf_survey_free (AnfSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfSurvey, anf_survey_free)

/* Whether the entries' parameters are told apart by their names, rather than their positions. */
gboolean anf_inputs_go_by_name (const AnfMatching *matching);

/* Never 0. */
static inline guint64
anf_mix (guint64 hash, guint64 value)
{
  hash = (hash * 31 ^ value) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  return (hash ^ hash >> 29) | 1;
}

/* Whether both have a trait, and not the same. */
static inline gboolean
anf_traits_differ (guint64 a, guint64 b)
{
  return a != 0 && b != 0 && a != b;
}

static inline guint64
anf_traits_content (const AnfTraits *traits)
{
  return anf_mix (anf_mix (anf_mix (0, traits->op), traits->attrs), traits->constants);
}
