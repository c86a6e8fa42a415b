#include "runtime/cpu/custom.h"

#include "core/error.h"

typedef struct _Custom Custom;

struct _Custom
{
  AnfKernel kernel;
  const AnfOp *op;
  AnfDType dtype;
  AnfKernelFunc func;
  gpointer data;
  const Custom *next;
};

typedef struct
{
  const Custom *custom;
  char attrs[];
} State;

/* The list only grows, at its head, so readers take no lock. */
static Custom *newest;

static const Custom *
find_custom (const AnfOp *op, AnfDType dtype)
{
  const Custom *custom = g_atomic_pointer_get (&newest);

  while (custom != NULL && (custom->op != op || custom->dtype != dtype))
    custom = custom->next;
  return custom;
}

static gboolean
prepare (const AnfNode *node, gpointer *state, GError **error)
{
  g_autofree char *attrs = anf_attrs_to_string (node->attrs);
  gsize size = strlen (attrs) + 1;
  State *prepared = g_malloc (sizeof (State) + size);

  prepared->custom = find_custom (anf_node_op (node), anf_node_tensor_type (node)->dtype);
  memcpy (prepared->attrs, attrs, size);
  *state = prepared;
  return TRUE;
}

/* The executor's own tensors can't be ref'd, which anf_compute() may do. */
static AnfTensor *
wrap (const AnfTensor *tensor)
{
  return tensor != NULL ? anf_tensor_new_wrapping (tensor->dtype, tensor->rank, tensor->dims,
                                                   tensor->data, NULL, NULL)
                        : NULL;
}

static gboolean
run (gconstpointer data, const AnfCall *call, AnfTensor *result, GError **error)
{
  const State *state = data;
  const Custom *custom = state->custom;
  g_autoptr (GPtrArray) args = anf_tensor_array_new ();
  g_autoptr (AnfTensor) wrapped = wrap (result);
  GError *cause = NULL;

  for (guint i = 0; i < call->n_args; i++)
    g_ptr_array_add (args, wrap (call->args[i].value));
  if (custom->func ((AnfTensor **) args->pdata, args->len, state->attrs, wrapped, custom->data,
                    &cause)
      && cause == NULL)
    return TRUE;
  if (cause == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "the kernel %s failed, and set no error",
                     custom->kernel.name);
  g_propagate_prefixed_error (error, cause, "the kernel %s: ", custom->kernel.name);
  return FALSE;
}

gboolean
anf_custom_kernel_add (const char *name, const AnfOp *op, AnfDType dtype, AnfKernelFunc func,
                       gpointer data, GError **error)
{
  const Custom *rival = find_custom (op, dtype);
  Custom *custom;

  if (op->eval == NULL || op->flags & (ANF_OP_VIEW | ANF_OP_EFFECT) || op == &anf_op_to_layout
      || op == &anf_op_copy)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "%s has no kernel to replace, as it computes no elements itself", op->name);
  if (!anf_tensor_check_shape (dtype, 0, NULL, error))
    return FALSE;
  if (rival != NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "%s on %s already has the kernel %s", op->name,
                     anf_dtype_name (dtype), rival->kernel.name);
  custom = g_new (Custom, 1);
  *custom = (Custom){
    { g_strconcat ("custom-", name, NULL), run, prepare }, op, dtype, func, data, newest
  };
  g_atomic_pointer_set (&newest, custom);
  return TRUE;
}

const AnfKernel *
anf_custom_kernel_for (const AnfNode *node)
{
  const Custom *custom;

  if (g_atomic_pointer_get (&newest) == NULL || anf_node_op (node) == NULL
      || node->type->n_items != 1)
    return NULL;
  custom = find_custom (anf_node_op (node), anf_node_tensor_type (node)->dtype);
  if (custom == NULL || anf_node_tensor_type (node)->layout != ANF_LAYOUT_PLAIN)
    return NULL;
  return &custom->kernel;
}

gboolean
anf_kernel_is_custom (const AnfKernel *kernel)
{
  return kernel->run == run;
}

void
anf_custom_kernels_append (GString *out)
{
  for (const Custom *custom = g_atomic_pointer_get (&newest); custom != NULL; custom = custom->next)
    g_string_append_printf (out, "\nkernel %s %s %d", custom->kernel.name, custom->op->name,
                            custom->dtype);
}
