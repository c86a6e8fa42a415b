/* A module drawn for Graphviz, in the ANF style that docs/dot-format.md describes. */
#pragma once

#include "ir/graph.h"

/* The same module always gives the same text. Any thread may call this. */
GString *anf_dot_print (const AnfModule *module);
