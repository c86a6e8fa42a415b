/* A record of one run of a function on symbolic tensors. Any step may use any value that the run
 * has made, since a callee can hand one out through a list or an attribute. Each step belongs to a
 * region, the body of a call or a side of a branch, and the trace notes which values cross which
 * borders. outline.h then makes a graph of each region. */
#pragma once

#include "ir/op.h"

typedef struct _AnfStep AnfStep;

typedef struct
{
  const char *scope;
  AnfSource source;
} AnfPlace;

typedef struct
{
  const char *name;
  AnfStep *site; /* the call or branch that runs it; NULL for the entry */
  guint depth;
  GPtrArray *steps;  /* its ops, calls and branches, in order */
  GHashTable *names; /* a value -> what this region calls it */
  gboolean has_work; /* an op or a branch, here or in a callee */
  gboolean has_ended;
  AnfPlace end;
} AnfRegion;

typedef enum
{
  /* Values. */
  ANF_STEP_INPUT,
  ANF_STEP_CONSTANT, /* crosses no borders: each graph that uses it gets its own */
  ANF_STEP_OP,
  ANF_STEP_JOIN, /* one of two values, by the side that a branch took */
  /* Sites. */
  ANF_STEP_CALL,
  ANF_STEP_BRANCH,
} AnfStepKind;

struct _AnfStep
{
  AnfStepKind kind;
  guint index;
  AnfRegion *region;
  AnfPlace place;
  GPtrArray *args; /* an op's arguments, a join's two values, or a branch's condition */

  AnfTensorType type; /* its dtype is ANF_DTYPE_NONE if the op's type rule failed */
  const char *name;   /* of a constant; may be NULL */
  AnfTensor *value;
  const AnfOp *op;
  AnfAttrs *attrs;
  AnfStep *branch; /* of a join */

  guint n_bodies;
  AnfRegion *bodies[2];
  GPtrArray *inputs;   /* the values that enter the bodies */
  GPtrArray *outputs;  /* those that leave a call, or the joins of a branch that are used */
  GHashTable *crossed; /* the set of both */
};

typedef struct
{
  GPtrArray *steps; /* by index */
  AnfRegion *entry;
  GPtrArray *inputs;
  GPtrArray *results;

  /* Where new steps go, and where they come from. */
  AnfRegion *region;
  AnfPlace place;
  GStringChunk *strings;
} AnfTrace;

AnfTrace *anf_trace_new (const char *name);
void anf_trace_free (AnfTrace *trace);

void anf_trace_set_place (AnfTrace *trace, const AnfPlace *place);

/* Whether the current region can use @value, which it can't once the side that made it is left.
 * The functions below take only values that are visible where they use them. */
gboolean anf_trace_sees (const AnfTrace *trace, const AnfStep *value);

AnfStep *anf_trace_add_input (AnfTrace *trace, const AnfTensorType *type);
AnfStep *anf_trace_add_constant (AnfTrace *trace, const char *name, AnfTensor *value);

/* Adds a step even if the type rule fails and sets @error, so that the failure can be shown. */
AnfStep *anf_trace_add_op (AnfTrace *trace, const AnfOp *op, const AnfAttrs *attrs, GPtrArray *args,
                           GError **error);

AnfStep *anf_trace_add_call (AnfTrace *trace, const char *name);
AnfStep *anf_trace_add_branch (AnfTrace *trace, AnfStep *condition, const char *then_name,
                               const char *else_name);

/* The values have one dtype and rank. A join that is never used leaves nothing in the graphs. */
AnfStep *anf_trace_add_join (AnfTrace *trace, AnfStep *branch, AnfStep *taken, AnfStep *otherwise);

/* A body may be entered again, as long as no op or site has been added after its own. */
void anf_trace_enter (AnfTrace *trace, AnfStep *site, guint body);
void anf_trace_leave (AnfTrace *trace);

/* The first name that a region gives a value is kept. */
void anf_trace_name (AnfTrace *trace, AnfStep *value, const char *name);

/* Names @value and makes it the next parameter of the current call, used or not. */
void anf_trace_pass (AnfTrace *trace, AnfStep *value, const char *name);

/* Ends the entry, which is the current region. */
void anf_trace_end (AnfTrace *trace, GPtrArray *results);
