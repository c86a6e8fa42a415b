/* Activations on the way from real values to a result. */
#include "kernels/cpu/integer/isa.h"

/* Each further argument is a row of @n_filters. */
static void
apply_step (const AnfIsa *isa, const AnfMapStep *step, const float **args, gint64 n_filters,
            gint64 n_rows, gint64 stride, float *rows)
{
  gboolean is_one_run = step->n_args == 1;

  for (gint64 row = 0; row < (is_one_run ? 1 : n_rows); row++, rows += stride)
    {
      args[0] = rows;
      isa->apply_step (step, args, is_one_run ? (n_rows - 1) * stride + n_filters : n_filters,
                       rows);
    }
}

void
anf_integer_activate (const AnfIntegerIsa *isa, const AnfIntegerOutput *output, gint64 first_filter,
                      gint64 n_filters, gint64 n_rows, gint64 stride, float *rows)
{
  static const AnfMapStep clip = { ANF_STEP_CLIP, .n_args = 3 };
  float repeated[G_N_ELEMENTS (output->operands)][ANF_MAP_BLOCK];
  const float *args[ANF_MAX_SCALAR_OPERANDS] = { NULL, repeated[0], repeated[1] };

  if (output->clips)
    {
      isa->floats->fill (output->least, n_filters, repeated[0]);
      isa->floats->fill (output->most, n_filters, repeated[1]);
      apply_step (isa->floats, &clip, args, n_filters, n_rows, stride, rows);
    }
  if (output->activation == NULL)
    return;
  for (guint i = 0; i + 1 < output->activation->n_args; i++)
    {
      const float *operand = output->operands[i]->data;

      if (output->operands[i]->n_elements > 1)
        args[i + 1] = operand + first_filter;
      else
        isa->floats->fill (*operand, n_filters, repeated[i]);
    }
  apply_step (isa->floats, output->activation, args, n_filters, n_rows, stride, rows);
}

void
anf_integer_deliver (const AnfIntegerIsa *isa, const AnfIntegerOutput *output, float *values,
                     gint64 length, void *result, gint64 offset)
{
  anf_integer_activate (isa, output, 0, length, 1, length, values);
  if (output->rounds)
    isa->quantize (values, length, &output->grid, (guint8 *) result + offset);
  else
    memcpy ((float *) result + offset, values, length * sizeof (float));
}
