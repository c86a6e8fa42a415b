#include "runtime/cuda/places.h"

#include "kernels/reference/walk.h"

#include <math.h>

#define WARP 32

/* A team grows only while each member has this many elements. */
#define LEAST_SHARE 4

/* Granlund and Montgomery's method, for numbers below 2^31. */
AnfCudaDivisor
anf_cuda_divisor (gint64 value)
{
  guint shift;

  if (value <= 1 || value > G_MAXINT32)
    return (AnfCudaDivisor){ value, 0, value <= 1 ? 0 : 31 };
  shift = g_bit_storage (value - 1);
  return (AnfCudaDivisor){ value, ((((guint64) 1 << shift) - value) << 32) / value + 1, shift };
}

void
anf_cuda_places_append (AnfCudaPlaces *places, gint64 size, gint64 stride)
{
  if (size <= 1)
    return;
  if (places->rank > 0 && places->strides[places->rank - 1] == size * stride)
    size *= places->sizes[--places->rank].value;
  places->sizes[places->rank] = anf_cuda_divisor (size);
  places->strides[places->rank++] = stride;
}

AnfCudaPlaces
anf_cuda_places_along (const AnfTensor *operand, const AnfTensor *whole, guint axes)
{
  AnfCudaPlaces places = { 0 };
  AnfWalk walk;

  if (operand == NULL)
    return places;
  anf_walk_init (&walk, whole->rank, whole->dims);
  anf_walk_broadcast (&walk, 0, operand->rank, operand->dims);
  for (guint axis = 0; axis < whole->rank; axis++)
    if (axes >> axis & 1)
      anf_cuda_places_append (&places, whole->dims[axis], walk.strides[0][axis]);
  return places;
}

/* Neighbouring threads read neighbouring elements: of one line if it is dense, else of several. */
AnfCudaTeams
anf_cuda_form_teams (gint64 n_lines, gint64 length, gint64 n_adjacent)
{
  gint32 size = 1, most = ANF_CUDA_THREADS;
  gint32 least = n_adjacent > 1 ? 1 : WARP;

  for (gint64 abreast = 1; abreast < MIN (n_adjacent, WARP); abreast *= 2)
    most /= 2;
  while (size < most && (gint64) size * 2 * LEAST_SHARE <= length
         && (size < least || n_lines * size < ANF_CUDA_BUSY_THREADS))
    size *= 2;
  return (AnfCudaTeams){ size, n_adjacent > 1 ? ANF_CUDA_THREADS / size : 1 };
}

gboolean
anf_cuda_launch_typed (const AnfCall *call, const char *source, gint64 n_threads,
                       gconstpointer args, gsize args_bytes, GError **error)
{
  char prelude[32];

  g_snprintf (prelude, sizeof prelude, "typedef %s T;",
              anf_cuda_type_name (call->args[0].type.dtype));
  return anf_cuda_launch (call->stream, prelude, source, anf_cuda_count_blocks (n_threads), args,
                          args_bytes, error);
}

guint64
anf_cuda_limit_bits (AnfDType dtype, gboolean is_least)
{
  _Alignas(guint64) char element[sizeof (guint64)] = { 0 };
  guint64 bits;

  if (anf_dtype_is_float (dtype))
    anf_dtype_store_real (dtype, element, 0, is_least ? -INFINITY : INFINITY);
  else
    anf_dtype_store_integer (dtype, element, 0,
                             is_least ? anf_dtype_least (dtype) : anf_dtype_most (dtype));
  memcpy (&bits, element, sizeof bits);
  return bits;
}
