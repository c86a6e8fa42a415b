#include "runtime/loop.h"

#include "core/error.h"

static gboolean
grow (AnfStack *stack, gsize row_bytes, GError **error)
{
  char *data = anf_alloc ((2 * stack->capacity + 1) * row_bytes, error);

  if (data == NULL)
    return FALSE;
  if (stack->data != NULL)
    memcpy (data, stack->data, stack->n_rows * row_bytes);
  g_free (stack->data);
  stack->data = data;
  stack->capacity = 2 * stack->capacity + 1;
  return TRUE;
}

gboolean
anf_stack_push (AnfStack *stack, const AnfTensor *row, GError **error)
{
  AnfTensorType type = anf_tensor_type_of (row);
  gsize bytes = anf_tensor_bytes (row);

  if (stack->n_rows > 0 && !anf_tensor_type_equal (&stack->row, &type))
    {
      g_autofree char *first = anf_tensor_type_to_string (&stack->row);
      g_autofree char *now = anf_tensor_type_to_string (&type);

      return anf_fail (error, ANF_ERROR_TYPE,
                       "an output is %s on trip %" G_GINT64_FORMAT
                       " but was %s before, so it can't be stacked",
                       now, stack->n_rows, first);
    }
  stack->row = type;
  if (stack->n_rows == stack->capacity && !grow (stack, bytes, error))
    return FALSE;
  memcpy (stack->data + stack->n_rows++ * bytes, row->data, bytes);
  return TRUE;
}

AnfTensor *
anf_stack_finish (AnfStack *stack, const AnfTensorType *declared)
{
  gint64 dims[ANF_MAX_RANK] = { stack->n_rows };
  char *data = stack->data != NULL ? g_steal_pointer (&stack->data) : g_malloc (1);

  for (guint i = 1; i < declared->rank; i++)
    dims[i] = stack->n_rows > 0 ? stack->row.dims[i - 1] : MAX (declared->dims[i], 0);
  return anf_tensor_new_wrapping (declared->dtype, declared->rank, dims, data, data, g_free);
}

static void
stack_clear (gpointer stack)
{
  g_free (((AnfStack *) stack)->data);
}

GArray *
anf_stacks_new (guint n_stacks)
{
  GArray *stacks = g_array_new (FALSE, TRUE, sizeof (AnfStack));

  g_array_set_clear_func (stacks, stack_clear);
  return g_array_set_size (stacks, n_stacks);
}

gboolean
anf_sequence_check (const AnfTensor *sequence, gint64 *n_rows, GError **error)
{
  if (*n_rows < 0)
    *n_rows = sequence->dims[0];
  return *n_rows == sequence->dims[0]
         || anf_fail (error, ANF_ERROR_TYPE,
                      "the sequences have %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT " rows",
                      *n_rows, sequence->dims[0]);
}

void
anf_sequence_row (const AnfTensor *sequence, gint64 index, AnfTensor *row)
{
  anf_tensor_init (row, sequence->dtype, sequence->rank - 1, sequence->dims + 1, NULL);
  row->data = (char *) sequence->data + index * anf_tensor_bytes (row);
}
