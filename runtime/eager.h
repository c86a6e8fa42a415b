/* One op, run at once. */
#pragma once

#include "ir/op.h"

/* Computes @call, whose values are all known, with the kernel that a compiled graph would use.
 * The result of a view shares its argument's memory. */
AnfTensor *anf_eager_compute (const AnfCall *call, GError **error);
