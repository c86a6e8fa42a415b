#include "kernels/reference/reference.h"

#include "kernels/reference/walk.h"

#include <math.h>
#include <stdlib.h>

/* The elements of a tensor along one axis. */
typedef struct
{
  const AnfTensor *x;
  gint64 begin;
  gint64 stride;
  int sign; /* 1 if the largest come first, and else -1 */
} Line;

/* Above 0 if element @a of @line is larger than @b. NaN is the largest. */
static int
compare (const Line *line, gint64 a, gint64 b)
{
  gint64 i = line->begin + a * line->stride, j = line->begin + b * line->stride;
  double left = anf_tensor_get_real (line->x, i), right = anf_tensor_get_real (line->x, j);

  if (line->x->dtype == ANF_DTYPE_INT64)
    {
      const gint64 *exact = line->x->data;

      return (exact[i] > exact[j]) - (exact[i] < exact[j]);
    }
  if (isnan (left) || isnan (right))
    return !isnan (right) - !isnan (left);
  return (left > right) - (left < right);
}

static gboolean
is_nan (const Line *line, gint64 at)
{
  return isnan (anf_tensor_get_real (line->x, line->begin + at * line->stride));
}

void
anf_reference_arg_extreme (const AnfTensor *x, guint axis, gboolean largest, gboolean last,
                           AnfTensor *result)
{
  Line line = { x, 0, anf_tensor_stride (x, axis), largest ? 1 : -1 };
  gint64 length = x->dims[axis];

  for (gint64 i = 0; i < result->n_elements; i++)
    {
      gint64 best = last ? length - 1 : 0;

      line.begin = anf_line_begin (x, axis, i);
      for (gint64 k = 1; k < length && !is_nan (&line, best); k++)
        {
          gint64 at = last ? length - 1 - k : k;

          if (is_nan (&line, at) || line.sign * compare (&line, at, best) > 0)
            best = at;
        }
      anf_tensor_set_integer (result, i, best);
    }
}

static int
compare_positions (const void *a, const void *b, void *data)
{
  const Line *line = data;
  gint64 left = *(const gint64 *) a, right = *(const gint64 *) b;
  int order = line->sign * compare (line, right, left);

  return order != 0 ? order : (left > right) - (left < right);
}

gboolean
anf_reference_arg_top (const AnfTensor *x, guint axis, gboolean largest, AnfTensor *result,
                       GError **error)
{
  Line line = { x, 0, anf_tensor_stride (x, axis), largest ? 1 : -1 };
  gint64 length = x->dims[axis];
  g_autofree gint64 *positions = anf_alloc (length * sizeof (gint64), error);

  for (gint64 i = 0; positions != NULL && i < x->n_elements / length; i++)
    {
      line.begin = anf_line_begin (x, axis, i);
      for (gint64 k = 0; k < length; k++)
        positions[k] = k;
      qsort_r (positions, length, sizeof (gint64), compare_positions, &line);
      for (gint64 k = 0; k < result->dims[axis]; k++)
        anf_tensor_set_integer (result, anf_line_begin (result, axis, i) + k * line.stride,
                                positions[k]);
    }
  return positions != NULL;
}
