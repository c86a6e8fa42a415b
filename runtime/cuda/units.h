/* The host's side of kernels/cuda/units.cuh. */
#pragma once

#include "runtime/cuda/kernels.h"

/* The largest unit that divides each of the addresses and byte counts that are or'ed in @bits. */
static inline gint32
anf_cuda_widest_unit (guint64 bits)
{
  bits |= 16;
  return (gint32) (bits & -bits);
}
