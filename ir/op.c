#include "ir/op.h"

#include "core/device.h"
#include "core/error.h"
#include "core/text.h"

const AnfOp *const anf_ops[] = {
#define ANF_OP(name) &anf_op_##name,
#include "ir/ops/list.h"
#undef ANF_OP
  NULL,
};

const AnfOp *
anf_op_find (const char *name)
{
  static GHashTable *by_name;

  if (g_once_init_enter (&by_name))
    {
      GHashTable *table = g_hash_table_new (g_str_hash, g_str_equal);

      for (const AnfOp *const *op = anf_ops; *op != NULL; op++)
        g_hash_table_insert (table, (gpointer) (*op)->name, (gpointer) *op);
      g_once_init_leave (&by_name, table);
    }
  return g_hash_table_lookup (by_name, name);
}

static guint
opaque_hash (gconstpointer op)
{
  return g_str_hash (((const AnfOp *) op)->name);
}

static gboolean
opaque_equal (gconstpointer first, gconstpointer second)
{
  const AnfOp *a = first, *b = second;

  return a->family == b->family && a->flags == b->flags && g_str_equal (a->name, b->name);
}

const AnfOp *
anf_op_opaque_of_kind (const char *name, AnfOpFamily family, AnfOpFlags flags)
{
  static GMutex mutex;
  static GHashTable *rows;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mutex);
  AnfOp wanted = { name, family, flags | ANF_OP_OPAQUE, .max_args = ANF_VARIADIC }, *op;

  if (rows == NULL)
    rows = g_hash_table_new (opaque_hash, opaque_equal);
  op = g_hash_table_lookup (rows, &wanted);
  if (op == NULL)
    {
      op = g_memdup2 (&wanted, sizeof wanted);
      op->name = g_intern_string (name);
      g_hash_table_add (rows, op);
    }
  return op;
}

const AnfOp *
anf_op_opaque (const char *name)
{
  const AnfOp *namesake = anf_op_find (name);

  return anf_op_opaque_of_kind (name, namesake != NULL ? namesake->family : ANF_FAMILY_OTHER, 0);
}

const AnfOp *
anf_op_require (const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = NULL;
  const char *closest;

  if (name == NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID, "the name of the op is NULL");
  if (anf_op_find (name) != NULL)
    return anf_op_find (name);
  names = g_ptr_array_new ();
  for (const AnfOp *const *op = anf_ops; *op != NULL; op++)
    g_ptr_array_add (names, (gpointer) (*op)->name);
  closest = anf_text_closest (name, (const char *const *) names->pdata, names->len);
  if (closest != NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID, "there is no op '%s'; did you mean %s?", name,
                          closest);
  return anf_fail_null (error, ANF_ERROR_INVALID, "there is no op '%s'; `anfora ops` lists them",
                        name);
}

const char *
anf_op_family_name (AnfOpFamily family)
{
  static const char *const names[] = {
    [ANF_FAMILY_ELEMENTWISE] = "elementwise", [ANF_FAMILY_LINEAR] = "linear",
    [ANF_FAMILY_POOLING] = "pooling",         [ANF_FAMILY_NORMALIZATION] = "normalization",
    [ANF_FAMILY_REDUCTION] = "reduction",     [ANF_FAMILY_SHAPE] = "shape",
    [ANF_FAMILY_CONTROL] = "control",         [ANF_FAMILY_OTHER] = "other",
  };

  return names[family];
}

static gboolean
refuse_unknown_attr (const AnfOp *op, const AnfAttr *attr, GError **error)
{
  g_autoptr (GString) known = g_string_new (NULL);

  for (const AnfAttrSpec *spec = op->attrs; spec != NULL && spec->name != NULL; spec++)
    g_string_append_printf (known, "%s%s", known->len > 0 ? ", " : "", spec->name);
  return anf_fail (error, ANF_ERROR_INVALID, "%s has no attribute '%s'; it takes %s", op->name,
                   attr->name, known->len > 0 ? known->str : "none");
}

static gboolean
check_attr (const AnfOp *op, const AnfAttr *attr, GError **error)
{
  static const char *const kind_names[] = {
    [ANF_ATTR_INTEGER] = "an integer",        [ANF_ATTR_REAL] = "a number",
    [ANF_ATTR_STRING] = "a string",           [ANF_ATTR_INTEGERS] = "a list of integers",
    [ANF_ATTR_STRINGS] = "a list of strings",
  };

  for (const AnfAttrSpec *spec = op->attrs; spec != NULL && spec->name != NULL; spec++)
    if (g_str_equal (spec->name, attr->name))
      {
        if (attr->kind == spec->kind
            || (attr->kind == ANF_ATTR_INTEGER && spec->kind == ANF_ATTR_REAL))
          return TRUE;
        return anf_fail (error, ANF_ERROR_INVALID, "'%s' must be %s, not %s", attr->name,
                         kind_names[spec->kind], kind_names[attr->kind]);
      }
  return refuse_unknown_attr (op, attr, error);
}

gboolean
anf_op_check_signature (const AnfOp *op, const AnfAttrs *attrs, guint n_args, GError **error)
{
  if (op->flags & ANF_OP_OPAQUE)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED, "%s is not supported", op->name);
  if (n_args < op->min_args || n_args > op->max_args)
    {
      guint bound = n_args < op->min_args ? op->min_args : op->max_args;
      const char *qualifier = n_args < op->min_args ? "at least " : "at most ";

      return anf_fail (error, ANF_ERROR_INVALID, "%s takes %s%u argument%s, not %u", op->name,
                       op->min_args == op->max_args ? "" : qualifier, bound, anf_plural (bound),
                       n_args);
    }
  for (guint i = 0; i < anf_attrs_length (attrs); i++)
    if (!check_attr (op, &attrs->items[i], error))
      return FALSE;
  for (const AnfAttrSpec *spec = op->attrs; spec != NULL && spec->name != NULL; spec++)
    if (spec->required && anf_attrs_find (attrs, spec->name) == NULL)
      return anf_fail (error, ANF_ERROR_INVALID, "%s needs the attribute '%s'", op->name,
                       spec->name);
  return TRUE;
}

static gboolean
fits_layout (const AnfCall *call, guint i, const AnfTensorType *result)
{
  const AnfTensorType *type = &call->args[i].type;

  /* Broadcasting goes by dimensions, which are not in memory order here. */
  if (call->op->family == ANF_FAMILY_ELEMENTWISE && call->op->nhwc_args == 0)
    return anf_tensor_type_n_elements (type) == 1
           || (type->layout == result->layout && anf_tensor_type_is_static (type)
               && type->rank == result->rank
               && anf_tensor_type_n_elements (type) == anf_tensor_type_n_elements (result));
  return type->layout
         == (i < 32 && call->op->nhwc_args & (1u << i) ? result->layout : ANF_LAYOUT_PLAIN);
}

gboolean
anf_call_infer_layout (const AnfCall *call, AnfTensorType *result, GError **error)
{
  result->layout = ANF_LAYOUT_PLAIN;
  for (guint i = 0; i < call->n_args; i++)
    if (call->args[i].type.layout != ANF_LAYOUT_PLAIN)
      result->layout = call->args[i].type.layout;
  for (guint i = 0; result->layout != ANF_LAYOUT_PLAIN && i < call->n_args; i++)
    if (anf_call_type (call, i) != NULL && (!fits_layout (call, i, result) || result->rank != 4))
      return anf_fail (error, ANF_ERROR_TYPE,
                       "input %u has the wrong layout; convert it with ToLayout", i + 1);
  return TRUE;
}

/* A type rule may look at any value that it is given, but can't read another device's. */
static gboolean
infer_without_remote_values (const AnfCall *call, AnfTensorType *result, GError **error)
{
  g_autofree AnfOperand *args = NULL;
  AnfCall hidden = *call;

  for (guint i = 0; i < call->n_args; i++)
    if (call->args[i].value != NULL && anf_tensor_is_remote (call->args[i].value))
      {
        if (args == NULL)
          hidden.args = args = g_memdup2 (call->args, call->n_args * sizeof (AnfOperand));
        args[i].value = NULL;
      }
  return call->op->infer (&hidden, result, error);
}

gboolean
anf_call_infer (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfOp *op = call->op;

  if (!anf_op_check_signature (op, call->attrs, call->n_args, error))
    return FALSE;
  for (guint i = 0; i < (op->max_args == ANF_VARIADIC ? call->n_args : op->min_args); i++)
    if (anf_call_type (call, i) == NULL)
      return anf_fail (error, ANF_ERROR_INVALID, "input %u can't be left out", i + 1);
  *result = (AnfTensorType){ 0 };
  return infer_without_remote_values (call, result, error) && anf_tensor_type_check (result, error)
         && (op == &anf_op_to_layout || anf_call_infer_layout (call, result, error));
}

AnfTensor *
anf_call_evaluate (const AnfCall *call, GError **error)
{
  g_autoptr (AnfTensor) result = NULL;
  g_autofree gpointer scratch = NULL;
  AnfCall equipped = *call;
  AnfTensorType type;

  if (!anf_call_infer (call, &type, error))
    return NULL;
  result = anf_tensor_new (type.dtype, type.rank, type.dims, error);
  if (result == NULL || result->n_elements == 0)
    return g_steal_pointer (&result);
  if (call->op->measure_scratch != NULL)
    {
      equipped.scratch = scratch = anf_alloc (call->op->measure_scratch (call, &type), error);
      if (scratch == NULL)
        return NULL;
    }
  return call->op->eval (&equipped, result, error) ? g_steal_pointer (&result) : NULL;
}

AnfCall
anf_call_of_node (const AnfNode *node)
{
  guint n_args = anf_node_n_args (node);
  AnfOperand *args = g_new (AnfOperand, n_args);

  for (guint i = 0; i < n_args; i++)
    {
      const AnfNode *arg = anf_node_arg (node, i);

      args[i] = arg != NULL && anf_node_is_value (arg)
                    ? (AnfOperand){ *anf_node_tensor_type (arg), anf_node_constant (arg) }
                    : (AnfOperand){ 0 };
    }
  return (AnfCall){ anf_node_op (node), node->attrs, n_args, args };
}

void
anf_call_clear (AnfCall *call)
{
  g_free ((gpointer) call->args);
}
