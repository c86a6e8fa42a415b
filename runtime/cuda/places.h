/* How kernels find their elements and share them out: the types of kernels/cuda/places.cuh and
 * teams.cuh. */
#pragma once

#include "runtime/cuda/kernels.h"

typedef struct
{
  gint64 value;
  guint32 multiplier;
  guint32 shift;
} AnfCudaDivisor;

/* A @value of 0 is only held, and can't be divided by. */
AnfCudaDivisor anf_cuda_divisor (gint64 value);

/* The offsets of a row-major sequence of items. It starts out zeroed, with one item. */
typedef struct
{
  gint64 rank;
  AnfCudaDivisor sizes[ANF_MAX_RANK];
  gint64 strides[ANF_MAX_RANK];
} AnfCudaPlaces;

/* Adds an axis within the others, merging it with the last if it can. */
void anf_cuda_places_append (AnfCudaPlaces *places, gint64 size, gint64 stride);

/* Where @operand, which broadcasts to @whole, has the elements along @axes, a set of bits.
 * @operand may be NULL. */
AnfCudaPlaces anf_cuda_places_along (const AnfTensor *operand, const AnfTensor *whole, guint axes);

typedef struct
{
  gint32 size;
  gint32 spacing;
} AnfCudaTeams;

/* About as many as keep a large device busy. */
#define ANF_CUDA_BUSY_THREADS (1 << 17)

/* For @n_lines of @length elements, where runs of @n_adjacent lines lie side by side in memory. */
AnfCudaTeams anf_cuda_form_teams (gint64 n_lines, gint64 length, gint64 n_adjacent);

/* Launches @n_threads of a kernel whose prelude only makes T the type of @call's first argument. */
gboolean anf_cuda_launch_typed (const AnfCall *call, const char *source, gint64 n_threads,
                                gconstpointer args, gsize args_bytes, GError **error);

/* The bits of the least or the greatest element of @dtype, which for a float is infinite. */
guint64 anf_cuda_limit_bits (AnfDType dtype, gboolean is_least);
