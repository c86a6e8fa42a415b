/* The rules of simplify that are about moving data. */
#pragma once

#include "passes/conditions.h"

extern const AnfRule anf_shape_rules[];
extern const guint anf_n_shape_rules;
