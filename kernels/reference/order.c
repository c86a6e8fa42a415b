#include "kernels/reference/reference.h"

#include "kernels/reference/walk.h"

#include <math.h>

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

/* Positions on a line, kept where the result will have them. The one that sorts last is the root.
 */
typedef struct
{
  const Line *line;
  gint64 *items; /* with the line's stride */
  gint64 length;
} Heap;

static gint64 *
heap_item (const Heap *heap, gint64 i)
{
  return &heap->items[i * heap->line->stride];
}

static gboolean
sorts_after (const Line *line, gint64 a, gint64 b)
{
  int order = line->sign * compare (line, b, a);

  return order != 0 ? order > 0 : a > b;
}

/* Puts @position in the place of item @i, or as far below it as it belongs. */
static void
sift_down (const Heap *heap, gint64 i, gint64 position)
{
  for (gint64 child; (child = 2 * i + 1) < heap->length; i = child)
    {
      child += child + 1 < heap->length
               && sorts_after (heap->line, *heap_item (heap, child + 1), *heap_item (heap, child));
      if (!sorts_after (heap->line, *heap_item (heap, child), position))
        break;
      *heap_item (heap, i) = *heap_item (heap, child);
    }
  *heap_item (heap, i) = position;
}

static void
select_top (Heap *heap, gint64 n_positions)
{
  for (gint64 i = heap->length; i-- > 0;)
    sift_down (heap, i, i);
  for (gint64 position = heap->length; position < n_positions; position++)
    if (sorts_after (heap->line, *heap_item (heap, 0), position))
      sift_down (heap, 0, position);
  while (--heap->length > 0)
    {
      gint64 displaced = *heap_item (heap, heap->length);

      *heap_item (heap, heap->length) = *heap_item (heap, 0);
      sift_down (heap, 0, displaced);
    }
}

void
anf_reference_arg_top (const AnfTensor *x, guint axis, gboolean largest, AnfTensor *result)
{
  Line line = { x, 0, anf_tensor_stride (x, axis), largest ? 1 : -1 };

  for (gint64 i = 0; i < x->n_elements / x->dims[axis]; i++)
    {
      Heap heap = { &line, (gint64 *) result->data + anf_line_begin (result, axis, i),
                    result->dims[axis] };

      line.begin = anf_line_begin (x, axis, i);
      select_top (&heap, x->dims[axis]);
    }
}
