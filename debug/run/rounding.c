#include "debug/run/rounding.h"

#include "ir/ops/control.h"

/* How the arguments are shaken, to see what their rounding may do to a result. */
#define N_SHAKES 4
#define TOLERANCES_PER_SHAKE 0.1
#define SHAKES_ALLOWED 4

gboolean
anf_node_rounds_within (const AnfNode *node)
{
  return anf_node_op (node) == &anf_op_elementwise
         || (!anf_node_has_flag (node, ANF_OP_ELEMENTWISE)
             && anf_dtype_is_float (anf_node_tensor_type (node)->dtype));
}

/* Shakes come in opposite pairs, so a value beside a threshold crosses it in one of them. */
static GPtrArray *
shake (GPtrArray *args, guint number, double tolerance)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (number / 2);
  GPtrArray *shaken = anf_tensor_array_share (args);

  for (guint i = 0; i < args->len; i++)
    {
      AnfTensor *arg = args->pdata[i];
      AnfTensor *copy =
          arg != NULL && anf_dtype_is_float (arg->dtype) ? anf_tensor_copy (arg, NULL) : NULL;
      double step;

      if (copy == NULL)
        continue;
      step = anf_tolerance_for (arg->dtype, tolerance) * TOLERANCES_PER_SHAKE;
      for (gint64 k = 0; k < copy->n_elements; k++)
        anf_tensor_set_real (copy, k,
                             anf_tensor_get_real (arg, k)
                                 * (g_rand_boolean (random) == number % 2 ? 1 + step : 1 - step));
      anf_tensor_unref (arg);
      shaken->pdata[i] = copy;
    }
  return shaken;
}

gboolean
anf_rounding_explains (const AnfRecord *record, const AnfNode *node, GPtrArray *args,
                       const AnfTensor *result, const AnfDeviation *deviation)
{
  double tolerance = record->guard.options->tolerance;

  for (guint i = 0; i < N_SHAKES && !deviation->types_differ; i++)
    {
      g_autoptr (GPtrArray) shaken = shake (args, i, tolerance);
      g_autoptr (AnfTensor) other = anf_record_compute (record, node, shaken, NULL);
      AnfDeviation moved =
          other != NULL ? anf_deviation_of (result, other, tolerance) : (AnfDeviation){ 0 };

      if (deviation->n_wrong <= SHAKES_ALLOWED * moved.n_wrong
          && deviation->absolute <= SHAKES_ALLOWED * moved.absolute)
        return TRUE;
    }
  return FALSE;
}

char *
anf_rounding_describe (const AnfNode *node)
{
  return g_strdup_printf ("%%%s differs, but no more than it would on slightly other arguments.",
                          node->id);
}
