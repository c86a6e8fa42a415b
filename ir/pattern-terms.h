/* A parsed pattern, for the parser and the matcher alone. */
#pragma once

#include "ir/pattern.h"

typedef enum
{
  ANF_TERM_ANY,
  ANF_TERM_KIND, /* const, param or none */
  ANF_TERM_NUMBER,
  ANF_TERM_VARIABLE, /* its child, if any, has to fit too */
  ANF_TERM_EITHER,   /* its children are the alternatives */
  /* CNodes. Their children are the arguments. */
  ANF_TERM_ANY_OP,
  ANF_TERM_OP,
  ANF_TERM_FAMILY,
  ANF_TERM_CALL,
} AnfTermKind;

typedef struct _AnfPatternTerm AnfPatternTerm;

struct _AnfPatternTerm
{
  AnfTermKind kind;
  const char *name; /* of an op or a graph */
  guint which;      /* an AnfNodeKind, an AnfOpFamily, or a variable's number */
  double number;

  AnfPatternTerm *child;
  AnfPatternTerm *sibling;
  gboolean lists_all_args;
  gboolean is_private;
  AnfAttrs *attrs;

  /* A dtype of ANF_DTYPE_NONE and sizes of ANF_DIM_UNKNOWN stand for any. */
  gboolean tests_shape;
  AnfTensorType type;
};

struct _AnfPattern
{
  AnfPatternTerm *root;
  guint n_terms;
  AnfPatternTerm terms[ANF_PATTERN_MAX_TERMS];
  const char *variables[ANF_PATTERN_MAX_VARIABLES + 1];
  const char *ops[ANF_PATTERN_MAX_TERMS + 1];
  GStringChunk *strings;
};
