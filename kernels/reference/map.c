#include "kernels/reference/map.h"

#include "core/pool.h"
#include "kernels/reference/walk.h"

#define ELEMENTS_PER_TASK 16384

typedef struct
{
  const AnfScalarOp *op;
  guint n_args;
  const AnfTensor *const *args;
  double operands[ANF_MAX_SCALAR_OPERANDS];
  gboolean on_reals;
  AnfWalk walk;
  AnfTensor *result;
} Map;

static void
map_range (gint64 task, gpointer data)
{
  Map map = *(const Map *) data;
  gint64 begin = task * ELEMENTS_PER_TASK;
  gint64 end = MIN (begin + ELEMENTS_PER_TASK, map.result->n_elements);
  gint64 integers[ANF_MAX_SCALAR_OPERANDS];

  for (guint i = 0; i < ANF_MAX_SCALAR_OPERANDS; i++)
    integers[i] = anf_dtype_load_integer (ANF_DTYPE_FLOAT64, map.operands, i);
  anf_walk_seek (&map.walk, begin);
  for (gint64 i = begin; i < end; i++, anf_walk_step (&map.walk))
    if (map.on_reals)
      {
        for (guint arg = 0; arg < map.n_args; arg++)
          map.operands[arg] = anf_tensor_get_real (map.args[arg], map.walk.offsets[arg]);
        anf_tensor_set_real (map.result, i, map.op->real (map.operands));
      }
    else
      {
        for (guint arg = 0; arg < map.n_args; arg++)
          integers[arg] = anf_tensor_get_integer (map.args[arg], map.walk.offsets[arg]);
        anf_tensor_set_integer (map.result, i, map.op->integer (integers));
      }
}

void
anf_reference_map (const AnfScalarOp *op, guint n_args, const AnfTensor *const *args,
                   guint n_parameters, const double *parameters, AnfTensor *result)
{
  Map map = { .op = op, .n_args = n_args, .args = args, .result = result };

  g_assert (n_args + n_parameters <= ANF_MAX_SCALAR_OPERANDS);
  anf_walk_init (&map.walk, result->rank, result->dims);
  for (guint i = 0; i < n_args; i++)
    {
      anf_walk_broadcast (&map.walk, i, args[i]->rank, args[i]->dims);
      map.on_reals |= anf_dtype_is_float (args[i]->dtype);
    }
  for (guint i = 0; i < n_parameters; i++)
    map.operands[n_args + i] = parameters[i];
  anf_parallel_for ((result->n_elements + ELEMENTS_PER_TASK - 1) / ELEMENTS_PER_TASK, map_range,
                    &map);
}
