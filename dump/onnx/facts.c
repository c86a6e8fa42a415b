/* Exporters compute shapes with small tensors, and ranks often follow only from their values. */
#include "dump/onnx/importer.h"

#include "ir/infer.h"

#define MOST_ELEMENTS 64

/* Stands in a shape for a size that is not known. */
#define HOLE (G_MININT64 + 0x5a5a)

struct _AnfOnnxFacts
{
  GHashTable *whole;   /* a node's index -> its tensor */
  GHashTable *partial; /* the same for pieces of shapes that have holes */
};

AnfOnnxFacts *
anf_onnx_facts_new (void)
{
  AnfOnnxFacts *facts = g_new (AnfOnnxFacts, 1);

  facts->whole = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) anf_tensor_unref);
  facts->partial = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) anf_tensor_unref);
  return facts;
}

void
anf_onnx_facts_free (AnfOnnxFacts *facts)
{
  g_hash_table_unref (facts->whole);
  g_hash_table_unref (facts->partial);
  g_free (facts);
}

AnfTensor *
anf_onnx_facts_get (const AnfOnnxFacts *facts, const AnfNode *value)
{
  if (value == NULL || value->kind != ANF_NODE_CNODE)
    return anf_node_constant (value);
  return g_hash_table_lookup (facts->whole, GUINT_TO_POINTER (value->index));
}

/* Whether @op only moves the elements of argument @i about, so that holes stay holes. */
static gboolean
only_moves (const AnfOp *op, guint i)
{
  return op == &anf_op_concat
         || (i == 0
             && (op->flags & ANF_OP_VIEW
                 || g_strv_contains (HANDLED ("Gather", "Slice"), op->name)));
}

static gboolean
is_small (const AnfTensorType *type)
{
  return anf_tensor_type_is_static (type) && anf_tensor_type_n_elements (type) <= MOST_ELEMENTS;
}

static void
learn (AnfOnnxFacts *facts, const AnfNode *cnode, const AnfCall *call, AnfOperand *args)
{
  gboolean is_shape = call->op == &anf_op_shape, may_have_holes = is_shape, has_holes = FALSE;
  AnfTensor *value;

  if (call->op->flags & ANF_OP_EFFECT || !is_small (anf_node_tensor_type (cnode)))
    return;
  for (guint i = 0; !is_shape && i < call->n_args; i++)
    {
      const AnfNode *arg = anf_node_arg (cnode, i);

      if (arg != NULL && args[i].value == NULL && only_moves (call->op, i))
        {
          args[i].value = g_hash_table_lookup (facts->partial, GUINT_TO_POINTER (arg->index));
          may_have_holes = TRUE;
        }
      if (arg != NULL && (args[i].value == NULL || !is_small (&args[i].type)))
        return;
    }
  value = anf_call_evaluate (call, NULL);
  if (value == NULL)
    return;
  for (gint64 i = 0; may_have_holes && i < value->n_elements; i++)
    {
      if (is_shape && anf_tensor_get_integer (value, i) < 0)
        anf_tensor_set_integer (value, i, HOLE);
      has_holes |= anf_tensor_get_integer (value, i) == HOLE;
    }
  g_hash_table_insert (has_holes ? facts->partial : facts->whole, GUINT_TO_POINTER (cnode->index),
                       value);
}

static void
substitute (const AnfOnnxFacts *facts, AnfNode *cnode)
{
  for (guint i = 0; i < anf_node_n_args (cnode); i++)
    {
      const AnfNode *arg = anf_node_arg (cnode, i);
      AnfTensor *value = anf_onnx_facts_get (facts, arg);

      if (value != NULL && arg->kind == ANF_NODE_CNODE)
        {
          AnfNode *constant = anf_graph_add_constant (cnode->graph, NULL, value);

          anf_node_set_name (constant, arg->name);
          anf_node_move_before (constant, cnode);
          anf_node_set_input (cnode, i + 1, constant);
        }
    }
}

gboolean
anf_onnx_facts_infer (AnfOnnxFacts *facts, AnfNode *cnode, GError **error)
{
  const AnfOp *op = anf_node_op (cnode);
  g_auto (AnfCall) call = { 0 };
  AnfOperand *args;
  AnfTensorType plain, informed;

  if (op == NULL || op->infer_structure != NULL || !anf_node_check_form (cnode, NULL))
    {
      anf_node_take_type (cnode, anf_node_infer (cnode, error));
      return cnode->type != NULL;
    }
  call = anf_call_of_node (cnode);
  args = (AnfOperand *) call.args;
  if (!anf_call_infer (&call, &plain, NULL))
    plain = (AnfTensorType){ 0 };
  for (guint i = 0; i < call.n_args; i++)
    args[i].value = anf_onnx_facts_get (facts, anf_node_arg (cnode, i));
  if (!anf_call_infer (&call, &informed, error))
    return FALSE;
  if (!anf_tensor_type_equal (&plain, &informed))
    substitute (facts, cnode);
  anf_node_take_type (cnode, anf_type_new (1, &informed));
  learn (facts, cnode, &call, args);
  return TRUE;
}
