/* One op, run at once. */
#pragma once

#include "ir/op.h"

/* Computes @call, whose values are all known, with the kernel that a compiled graph would use.
 * The result of a view shares its argument's memory.
 *
 * It runs on the device of the call's stream or of its arguments, to which those on the CPU are
 * copied. There it only queues the work. */
AnfTensor *anf_eager_compute (const AnfCall *call, GError **error);

/* The same if that takes the CPU no more than microseconds. Otherwise, or if it fails, NULL. */
AnfTensor *anf_eager_compute_if_brief (const AnfCall *call);

/* Puts "Add(f32[2], f32[3]): " before the cause. */
void anf_eager_locate_error (const AnfCall *call, GError **error);
