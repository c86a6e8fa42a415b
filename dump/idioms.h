/* What other compilers' names and types mean, for those who show them. */
#pragma once

#include "ir/graph.h"

/* The part of @node's name that a person gave it, or NULL if a compiler made up all of it. */
const char *anf_idiom_given_name (const AnfNode *node);

/* How much of the spelling of a type says something: a shape that is none is left out. */
gsize anf_idiom_telling_length (const char *spelling);

/* Whether the file says that this parameter is a weight, rather than an input. */
gboolean anf_idiom_is_weight (const AnfNode *parameter);
