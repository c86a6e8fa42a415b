#include "program/quantize/probe.h"

#include "core/host.h"
#include "ir/cost.h"
#include "runtime/eager.h"
#include "runtime/interpreter.h"

typedef struct
{
  AnfObserver observer;
  AnfWork work;
  GHashTable *values; /* by node; it has the keys that are wanted */
} Probe;

static AnfTensor *
evaluate (AnfObserver *observer, const AnfNode *node, const AnfCall *call, gboolean is_backward,
          GError **error)
{
  Probe *probe = (Probe *) observer;
  AnfTensor *result = anf_host_poll (error) ? anf_eager_compute (call, error) : NULL;
  AnfTensorType type;

  if (result == NULL)
    return NULL;
  type = anf_tensor_type_of (result);
  probe->work.flops += anf_call_count_flops (call, NULL, &type);
  probe->work.n_products += call->op->family == ANF_FAMILY_LINEAR;
  if (probe->values != NULL && g_hash_table_contains (probe->values, node))
    g_hash_table_insert (probe->values, (gpointer) node, anf_tensor_ref (result));
  return result;
}

gboolean
anf_probe_work (const AnfModule *module, const AnfBatch *batch, AnfWork *work, GError **error)
{
  Probe probe = { { .evaluate = evaluate } };
  g_autoptr (GPtrArray) outputs =
      anf_interpret_graph (module->entry, anf_batch_inputs (batch), &probe.observer, error);

  *work = probe.work;
  for (guint i = 0; outputs != NULL && i < outputs->len; i++)
    work->result_bytes += (gint64) anf_tensor_bytes (outputs->pdata[i]);
  return outputs != NULL;
}

GPtrArray *
anf_probe_values (const AnfModule *module, const AnfBatch *batch, const GPtrArray *nodes,
                  GError **error)
{
  g_autoptr (GHashTable) values =
      g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) anf_tensor_unref);
  g_autoptr (GPtrArray) outputs = NULL;
  Probe probe = { { .evaluate = evaluate }, .values = values };
  GPtrArray *found;

  for (guint i = 0; i < nodes->len; i++)
    g_hash_table_insert (values, nodes->pdata[i], NULL);
  outputs = anf_interpret_graph (module->entry, anf_batch_inputs (batch), &probe.observer, error);
  if (outputs == NULL)
    return NULL;
  found = anf_tensor_array_new ();
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfTensor *value = g_hash_table_lookup (values, nodes->pdata[i]);

      g_ptr_array_add (found, value != NULL ? anf_tensor_ref (value) : NULL);
    }
  return found;
}
