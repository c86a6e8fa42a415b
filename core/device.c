#include "core/device.h"

#include "core/error.h"

#include <math.h>

static AnfTensor *
new_on_cpu (guint id, AnfDType dtype, guint rank, const gint64 *dims, GError **error)
{
  return anf_tensor_new (dtype, rank, dims, error);
}

static gboolean
fill_on_cpu (AnfTensor *tensor, gconstpointer element, AnfStream *stream, GError **error)
{
  gsize bytes = anf_tensor_bytes (tensor), done = MIN (anf_dtype_size (tensor->dtype), bytes);

  memcpy (tensor->data, element, done);
  for (; done < bytes; done *= 2)
    memcpy ((char *) tensor->data + done, tensor->data, MIN (done, bytes - done));
  return TRUE;
}

static gboolean
copy_on_cpu (const AnfTensor *source, AnfTensor *destination, AnfStream *stream, GError **error)
{
  memmove (destination->data, source->data, anf_tensor_bytes (source));
  return TRUE;
}

const AnfDriver *
anf_driver_find (AnfDevice device, GError **error)
{
  static const AnfDriver cpu = { new_on_cpu, fill_on_cpu, copy_on_cpu };

  if (device.type == ANF_DEVICE_CUDA)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "cuda:%u can't be used, as this build has no CUDA backend; use the CPU",
                          device.id);
  if (device.type != ANF_DEVICE_CPU)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%d is not an AnfDeviceType", device.type);
  if (device.id != 0)
    return anf_fail_null (error, ANF_ERROR_INVALID, "the CPU's id is 0, not %u", device.id);
  return &cpu;
}

AnfStream *
anf_stream_new (AnfDevice device, GError **error)
{
  const AnfDriver *driver = anf_driver_find (device, error);

  return driver != NULL ? g_memdup2 (&(AnfStream){ driver, device }, sizeof (AnfStream)) : NULL;
}

gboolean
anf_stream_synchronize (AnfStream *stream, GError **error)
{
  return stream == NULL || stream->driver->synchronize == NULL
         || stream->driver->synchronize (stream, error);
}

void
anf_stream_free (AnfStream *stream)
{
  anf_stream_synchronize (stream, NULL);
  g_free (stream);
}

AnfTensor *
anf_tensor_new_on (AnfDevice device, AnfDType dtype, guint rank, const gint64 *dims, GError **error)
{
  const AnfDriver *driver = anf_driver_find (device, error);

  return driver != NULL ? driver->new_tensor (device.id, dtype, rank, dims, error) : NULL;
}

/* The greatest i64 is not a double, but the number after it is. */
static gboolean
holds (AnfDType dtype, double value)
{
  return anf_dtype_is_float (dtype)
         || (value == floor (value) && value >= (double) anf_dtype_least (dtype)
             && value < (double) anf_dtype_most (dtype) + 1);
}

gboolean
anf_tensor_fill (AnfTensor *tensor, double value, AnfStream *stream, GError **error)
{
  g_autofree gpointer element = NULL;

  if (tensor == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "the tensor to fill is NULL");
  if (!holds (tensor->dtype, value))
    return anf_fail (error, ANF_ERROR_TYPE, "a tensor of %s can't hold %g",
                     anf_dtype_name (tensor->dtype), value);
  element = g_malloc (anf_dtype_size (tensor->dtype));
  anf_dtype_store_real (tensor->dtype, element, 0, value);
  return anf_driver_find (tensor->device, NULL)->fill (tensor, element, stream, error);
}

static char *
describe (const AnfTensor *tensor)
{
  GString *text = g_string_append_c (g_string_new (anf_dtype_name (tensor->dtype)), '[');

  for (guint i = 0; i < tensor->rank; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? "," : "", tensor->dims[i]);
  return g_string_free (g_string_append_c (text, ']'), FALSE);
}

gboolean
anf_tensor_copy_to (const AnfTensor *source, AnfTensor *destination, AnfStream *stream,
                    GError **error)
{
  const AnfTensor *remote;

  if (source == NULL || destination == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "the tensor to copy %s is NULL",
                     source == NULL ? "from" : "to");
  if (!anf_tensor_is_like (source, destination))
    {
      g_autofree char *from = describe (source), *to = describe (destination);

      return anf_fail (error, ANF_ERROR_TYPE,
                       "can't copy %s to %s; give both one dtype and shape, with Cast or Reshape",
                       from, to);
    }
  remote = source->device.type != ANF_DEVICE_CPU ? source : destination;
  return anf_driver_find (remote->device, NULL)->copy (source, destination, stream, error);
}
