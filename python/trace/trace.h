/* A record of one run of a function on symbolic tensors. Any step may use any value that the run
 * has made, since a callee can hand one out through a list or an attribute. Each step belongs to a
 * region: the body of a call or a loop, or a side of a branch. slice.h then picks the steps that
 * some results need, and outline.h makes a graph of each region. */
#pragma once

#include "ir/op.h"

typedef struct _AnfStep AnfStep;

typedef struct
{
  const char *scope;
  AnfSource source;
} AnfTracePlace;

typedef struct
{
  const char *name;
  AnfStep *site; /* the call, branch or loop that runs it; NULL for the entry */
  guint depth;
  GPtrArray *steps;  /* its ops and sites, in order */
  GPtrArray *passed; /* a call's arguments */
  GHashTable *names; /* a value -> what this region calls it */
  gboolean has_ended;
  AnfTracePlace end;
} AnfRegion;

/* The comments list each kind's arguments. */
typedef enum
{
  /* Values. */
  ANF_STEP_INPUT,
  ANF_STEP_CONSTANT, /* crosses no borders: each graph that uses it gets its own */
  ANF_STEP_OP,
  /* Values that are parts of a site. Those that nothing needs leave no trace in the graphs. */
  ANF_STEP_JOIN,     /* the value on each side */
  ANF_STEP_STATE,    /* in the body: the value before the loop, and at the end of a trip */
  ANF_STEP_ROW,      /* in the body: the sequence */
  ANF_STEP_FINAL,    /* after the loop: the state */
  ANF_STEP_STACK,    /* after the loop: a value of each trip */
  ANF_STEP_GRADIENT, /* none: the site's first part is the value, and the others its gradients */
  /* Sites. */
  ANF_STEP_CALL,
  ANF_STEP_BRANCH, /* the condition */
  ANF_STEP_LOOP,   /* none: its first part is a row, or a state that says whether to go on */
  ANF_STEP_GRAD,   /* the values that its subject is computed from */
} AnfTraceStepKind;

struct _AnfStep
{
  AnfTraceStepKind kind;
  guint index;
  AnfRegion *region;
  AnfTracePlace place;
  GPtrArray *args;      /* NULL for one that an op leaves out */
  gboolean is_optional; /* it is left out unless something needs it */

  AnfTensorType type; /* its dtype is ANF_DTYPE_NONE if the op's type rule failed */
  const char *name;   /* of an input, a constant or a Grad's graph; may be NULL */
  AnfTensor *value;
  const AnfOp *op;
  AnfAttrs *attrs;
  AnfStep *site; /* of a part */

  guint n_bodies;
  AnfRegion *bodies[2];
  GPtrArray *parts;
  AnfStep *subject; /* what a Grad takes the gradient of */
};

typedef struct
{
  GPtrArray *steps; /* by index */
  AnfRegion *entry;

  /* Where new steps go, and where they come from. */
  AnfRegion *region;
  AnfTracePlace place;
  GStringChunk *strings;
} AnfTrace;

static inline AnfRegion *
anf_region_parent (const AnfRegion *region)
{
  return region->site != NULL ? region->site->region : NULL;
}

static inline AnfStep *
anf_step_arg (const AnfStep *step, guint i)
{
  return step->args->pdata[i];
}

AnfTrace *anf_trace_new (const char *name);
void anf_trace_free (AnfTrace *trace);

void anf_trace_set_place (AnfTrace *trace, const AnfTracePlace *place);

/* Whether the current region can use @value, which it can't once the side or the loop that made it
 * is left. The functions below take only values that are visible where they use them. */
gboolean anf_trace_sees (const AnfTrace *trace, const AnfStep *value);

AnfStep *anf_trace_add_input (AnfTrace *trace, const AnfTensorType *type);
AnfStep *anf_trace_add_constant (AnfTrace *trace, AnfTensor *value);

/* Adds a step even if the type rule fails and sets @error, so that the failure can be shown. */
AnfStep *anf_trace_add_op (AnfTrace *trace, const AnfOp *op, const AnfAttrs *attrs, GPtrArray *args,
                           GError **error);

/* A value of the type of @like, which ends the run with @message. */
AnfStep *anf_trace_add_failure (AnfTrace *trace, const AnfStep *like, const char *message);

/* @names are those of its bodies, and end in NULL. @condition is NULL but for a branch. */
AnfStep *anf_trace_add_site (AnfTrace *trace, AnfTraceStepKind kind, AnfStep *condition,
                             const char *const *names);

/* Takes the last site of the current region back. */
void anf_trace_discard (AnfTrace *trace, AnfStep *site);

/* The values have one dtype and rank. */
AnfStep *anf_trace_add_join (AnfTrace *trace, AnfStep *branch, AnfStep *taken, AnfStep *otherwise);

/* The state stays as it is from trip to trip until it is given a next value. */
AnfStep *anf_trace_add_state (AnfTrace *trace, AnfStep *loop, AnfStep *initial,
                              const AnfTensorType *type);

/* Returns the state's last value. */
AnfStep *anf_trace_end_state (AnfTrace *trace, AnfStep *state, AnfStep *next);

/* @sequence has at least one dimension, and @row fewer than the limit. */
AnfStep *anf_trace_add_row (AnfTrace *trace, AnfStep *loop, AnfStep *sequence);
AnfStep *anf_trace_add_stack (AnfTrace *trace, AnfStep *loop, AnfStep *row);

/* For gradient.h. */
AnfStep *anf_trace_add_part (AnfTrace *trace, AnfTraceStepKind kind, AnfStep *site,
                             const AnfTensorType *type);

/* A body may be entered again, as long as no op or site has been added after its own. */
void anf_trace_enter (AnfTrace *trace, AnfStep *site, guint body);
void anf_trace_leave (AnfTrace *trace);

/* The first name that a region gives a value is kept. */
void anf_trace_name (AnfTrace *trace, AnfStep *value, const char *name);

/* Names an input, a constant or a Grad's graph, wherever no region has a name for it. */
void anf_trace_label (AnfTrace *trace, AnfStep *step, const char *name);

/* Names @value and makes it the next parameter of the current call, used or not. */
void anf_trace_pass (AnfTrace *trace, AnfStep *value, const char *name);
