#include "dump/onnx/importer.h"

#include "core/text.h"

#define MOST_CAUSES 100

void
anf_onnx_faults_init (AnfOnnxFaults *faults)
{
  *faults = (AnfOnnxFaults){
    .seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL),
    .ops = g_string_new (NULL),
    .causes = g_string_new (NULL),
  };
}

void
anf_onnx_faults_clear (AnfOnnxFaults *faults)
{
  g_hash_table_unref (faults->seen);
  g_string_free (faults->ops, TRUE);
  g_string_free (faults->causes, TRUE);
  g_clear_error (&faults->mistake);
}

static gboolean
has_unsupported (const AnfOnnxFaults *faults)
{
  return g_hash_table_size (faults->seen) > 0;
}

gboolean
anf_onnx_faults_any (const AnfOnnxFaults *faults)
{
  return has_unsupported (faults) || faults->mistake != NULL || faults->n_opaque > 0;
}

static gboolean
is_news (AnfOnnxFaults *faults, AnfNode *node, const char *key)
{
  if (!has_unsupported (faults))
    faults->node = node;
  return g_hash_table_add (faults->seen, g_strdup (key));
}

void
anf_onnx_faults_add_op (AnfOnnxFaults *faults, AnfNode *opaque, gsize index, const char *name)
{
  const char *op = anf_node_op (opaque)->name;

  if (!is_news (faults, opaque, op))
    return;
  g_string_append_printf (faults->ops, "%s%s (first at node %zu '%s'",
                          faults->n_ops++ > 0 ? ", " : "", op, index, name);
  if (opaque->graph != opaque->graph->module->entry)
    g_string_append_printf (faults->ops, " of @%s", opaque->graph->name);
  g_string_append_c (faults->ops, ')');
}

void
anf_onnx_faults_add (AnfOnnxFaults *faults, AnfNode *node, const char *what, GError *cause)
{
  g_autoptr (GError) error = cause;
  gboolean is_unsupported = g_error_matches (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED);

  if (is_unsupported ? !is_news (faults, node, error->message)
                           || g_hash_table_size (faults->seen) > faults->n_ops + MOST_CAUSES
                     : anf_onnx_faults_any (faults))
    return;
  if (what != NULL)
    g_prefix_error (&error, "%s: ", what);
  else
    anf_node_locate_error (node, &error);
  if (is_unsupported)
    g_string_append_printf (faults->causes, "\n%s", error->message);
  else
    {
      faults->mistake = g_steal_pointer (&error);
      faults->node = node;
    }
}

void
anf_onnx_faults_refuse (const AnfOnnxFaults *faults, AnfModule *module)
{
  if (faults->n_ops > 0)
    module->refusal =
        g_error_new (ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                     "%s: unsupported op%s: %s; export the model without them%s", module->path,
                     anf_plural (faults->n_ops), faults->ops->str, faults->causes->str);
  else if (has_unsupported (faults))
    module->refusal =
        g_error_new_literal (ANF_ERROR, ANF_ERROR_UNSUPPORTED, faults->causes->str + 1);
  else if (faults->mistake != NULL)
    module->refusal = g_error_copy (faults->mistake);
  module->refused_node = faults->node;
}
