#include "debug/run/plain.h"

#include "core/device.h"

/* Written out, as the tuned kernel for this is one of those that are checked. */
static AnfTensor *
convert (const AnfTensor *source, gboolean to_plain, GError **error)
{
  AnfTensor *target = anf_tensor_new (source->dtype, source->rank, source->dims, error);
  gint64 n_channels = source->dims[1], n_pixels = source->dims[2] * source->dims[3];
  gint64 n_rows = to_plain ? n_pixels : n_channels, n_columns = to_plain ? n_channels : n_pixels;
  gsize size = anf_dtype_size (source->dtype);
  const char *next = source->data;

  for (gint64 image = 0; target != NULL && image < source->dims[0]; image++)
    for (gint64 row = 0; row < n_rows; row++)
      for (gint64 column = 0; column < n_columns; column++, next += size)
        memcpy ((char *) target->data + ((image * n_columns + column) * n_rows + row) * size, next,
                size);
  return target;
}

AnfTensor *
anf_plain_copy (const AnfTensor *tensor, AnfLayout layout, GError **error)
{
  g_autoptr (AnfTensor) copy = anf_tensor_copy_on (tensor, ANF_CPU, NULL, error);

  return copy != NULL && layout == ANF_LAYOUT_NHWC ? convert (copy, TRUE, error)
                                                   : g_steal_pointer (&copy);
}

gboolean
anf_plain_write (const AnfTensor *plain, AnfTensor *tensor, AnfLayout layout, GError **error)
{
  g_autoptr (AnfTensor) source =
      layout == ANF_LAYOUT_NHWC ? convert (plain, FALSE, error) : anf_tensor_copy (plain, error);

  return source != NULL && anf_tensor_transfer (source, tensor, NULL, error);
}

GPtrArray *
anf_plain_copy_args (const AnfNode *node, const AnfCall *call, GError **error)
{
  g_autoptr (GPtrArray) args = anf_tensor_array_new ();

  g_ptr_array_set_size (args, (gint) call->n_args);
  for (guint i = 0; i < call->n_args; i++)
    {
      AnfTensor *constant = anf_node_constant (anf_node_arg (node, i));

      if (call->args[i].value == NULL)
        continue;
      args->pdata[i] = constant != NULL
                           ? anf_tensor_ref (constant)
                           : anf_plain_copy (call->args[i].value, call->args[i].type.layout, error);
      if (args->pdata[i] == NULL)
        return NULL;
    }
  return g_steal_pointer (&args);
}
