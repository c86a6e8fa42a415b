#include "core/device.h"

#include "core/error.h"

#include <math.h>

#define MOST_DEVICES 64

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

static const AnfDriver cpu_driver = { new_on_cpu, fill_on_cpu, copy_on_cpu };

char *
anf_device_to_string (AnfDevice device)
{
  return device.type == ANF_DEVICE_CPU ? g_strdup ("cpu") : g_strdup_printf ("cuda:%u", device.id);
}

gboolean
anf_device_parse (const char *name, AnfDevice *device, GError **error)
{
  guint64 id = 0;

  if (g_str_equal (name, "cpu") || g_str_equal (name, "cpu:0"))
    *device = ANF_CPU;
  else if (g_str_equal (name, "cuda")
           || (g_str_has_prefix (name, "cuda:")
               && g_ascii_string_to_unsigned (name + strlen ("cuda:"), 10, 0, G_MAXINT, &id, NULL)))
    *device = (AnfDevice){ ANF_DEVICE_CUDA, id };
  else
    return anf_fail (error, ANF_ERROR_INVALID,
                     "there is no device '%s'; a device is cpu, cuda or cuda:N", name);
  return TRUE;
}

static AnfStream *
open_stream (AnfDevice device, gboolean is_main, GError **error)
{
  AnfStream stream = { device.type == ANF_DEVICE_CUDA ? &anf_cuda_driver : &cpu_driver, device };

  if (device.type != ANF_DEVICE_CPU && device.type != ANF_DEVICE_CUDA)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%d is not an AnfDeviceType", device.type);
  if (device.type == ANF_DEVICE_CPU && device.id != 0)
    return anf_fail_null (error, ANF_ERROR_INVALID, "the CPU's id is 0, not %u", device.id);
  if (stream.driver->open_queue != NULL
      && (stream.queue = stream.driver->open_queue (device.id, is_main, error)) == NULL)
    return NULL;
  stream.destinations = is_main ? NULL : anf_tensor_array_new ();
  return g_memdup2 (&stream, sizeof stream);
}

AnfStream *
anf_device_stream (AnfDevice device, GError **error)
{
  static AnfStream cpu = { &cpu_driver }, *remote[MOST_DEVICES];
  AnfStream *stream;

  if (anf_device_equal (device, ANF_CPU))
    return &cpu;
  if (device.type == ANF_DEVICE_CUDA && device.id >= MOST_DEVICES)
    return anf_fail_null (error, ANF_ERROR_INVALID, "cuda:%u is over the limit of %d devices",
                          device.id, MOST_DEVICES);
  stream = device.type == ANF_DEVICE_CUDA ? g_atomic_pointer_get (&remote[device.id]) : NULL;
  if (stream == NULL && (stream = open_stream (device, TRUE, error)) != NULL
      && !g_atomic_pointer_compare_and_exchange (&remote[device.id], NULL, stream))
    {
      g_free (stream);
      stream = g_atomic_pointer_get (&remote[device.id]);
    }
  return stream;
}

AnfStream *
anf_stream_new (AnfDevice device, GError **error)
{
  return anf_device_stream (device, error) != NULL ? open_stream (device, FALSE, error) : NULL;
}

gboolean
anf_stream_synchronize (AnfStream *stream, GError **error)
{
  gboolean is_done = stream == NULL || stream->driver->synchronize == NULL
                     || stream->driver->synchronize (stream, error);

  if (stream != NULL && stream->destinations != NULL)
    g_ptr_array_set_size (stream->destinations, 0);
  return is_done;
}

gboolean
anf_stream_begin_run (AnfStream *stream, GError **error)
{
  return stream->driver->begin_run == NULL || stream->driver->begin_run (stream, error);
}

gboolean
anf_stream_end_run (AnfStream *stream, GError **error)
{
  return stream->driver->end_run == NULL || stream->driver->end_run (stream, error);
}

gboolean
anf_device_check (AnfDevice device, GError **error)
{
  AnfStream *stream = anf_device_stream (device, NULL);

  return anf_stream_begin_run (stream, error) && anf_stream_end_run (stream, error);
}

gboolean
anf_stream_await (AnfStream *stream, const AnfTensor *tensor, GError **error)
{
  return stream == NULL || stream->destinations == NULL || stream->destinations->len == 0
         || tensor == NULL || anf_tensor_is_remote (tensor)
         || anf_stream_synchronize (stream, error);
}

void
anf_stream_free (AnfStream *stream)
{
  if (stream == NULL)
    return;
  anf_stream_synchronize (stream, NULL);
  if (stream->queue != NULL)
    stream->driver->close_queue (stream->queue);
  g_ptr_array_unref (stream->destinations);
  g_free (stream);
}

AnfTensor *
anf_tensor_new_on (AnfDevice device, AnfDType dtype, guint rank, const gint64 *dims, GError **error)
{
  const AnfStream *stream = anf_device_stream (device, error);

  return stream != NULL ? stream->driver->new_tensor (device.id, dtype, rank, dims, error) : NULL;
}

AnfTensor *
anf_buffer_new (AnfDevice device, gint64 bytes, GError **error)
{
  g_autofree char *size = bytes > ANF_MAX_ELEMENTS ? g_format_size (bytes) : NULL;

  if (size != NULL)
    return anf_fail_null (error, ANF_ERROR_MEMORY, "not enough memory for a buffer of %s", size);
  return anf_tensor_new_on (device, ANF_DTYPE_UINT8, 1, &bytes, error);
}

/* The stream for work on @device: the one that is @given, or else the device's own. Work on the CPU
 * first waits for another device's stream, which may be filling its tensors. */
static AnfStream *
choose_stream (AnfDevice device, AnfStream *given, GError **error)
{
  g_autofree char *wanted = NULL, *found = NULL;

  if (given != NULL && anf_device_equal (given->device, device))
    return given;
  if (given == NULL || given->device.type == ANF_DEVICE_CPU || device.type == ANF_DEVICE_CPU)
    return anf_stream_synchronize (given, error) ? anf_device_stream (device, error) : NULL;
  wanted = anf_device_to_string (device);
  found = anf_device_to_string (given->device);
  return anf_fail_null (error, ANF_ERROR_INVALID, "a stream of %s can't work on a tensor of %s",
                        found, wanted);
}

static AnfStream *
choose_copying_stream (const AnfTensor *source, const AnfTensor *destination, AnfStream *given,
                       GError **error)
{
  return choose_stream ((anf_tensor_is_remote (destination) ? destination : source)->device, given,
                        error);
}

gboolean
anf_tensor_transfer (const AnfTensor *source, AnfTensor *destination, AnfStream *stream,
                     GError **error)
{
  if (!anf_tensor_is_remote (source) && !anf_tensor_is_remote (destination))
    return copy_on_cpu (source, destination, NULL, error);
  stream = choose_copying_stream (source, destination, stream, error);
  return stream != NULL && stream->driver->copy (source, destination, stream, error)
         && (anf_tensor_is_remote (destination) || anf_stream_synchronize (stream, error));
}

AnfTensor *
anf_tensor_copy_on (const AnfTensor *tensor, AnfDevice device, AnfStream *stream, GError **error)
{
  g_autoptr (AnfTensor) copy =
      anf_tensor_new_on (device, tensor->dtype, tensor->rank, tensor->dims, error);

  return copy != NULL && anf_tensor_transfer (tensor, copy, stream, error) ? g_steal_pointer (&copy)
                                                                           : NULL;
}

AnfTensor *
anf_tensor_move (AnfTensor *tensor, AnfDevice device, GError **error)
{
  return anf_device_equal (tensor->device, device)
             ? anf_tensor_ref (tensor)
             : anf_tensor_copy_on (tensor, device, NULL, error);
}

gboolean
anf_tensors_move (GPtrArray *tensors, AnfDevice device, GError **error)
{
  for (guint i = 0; i < tensors->len; i++)
    {
      g_autoptr (AnfTensor) old = tensors->pdata[i];

      tensors->pdata[i] = anf_tensor_move (old, device, error);
      if (tensors->pdata[i] == NULL)
        return FALSE;
    }
  return TRUE;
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
  AnfStream *used;

  if (tensor == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "the tensor to fill is NULL");
  if (!holds (tensor->dtype, value))
    return anf_fail (error, ANF_ERROR_TYPE, "a tensor of %s can't hold %g",
                     anf_dtype_name (tensor->dtype), value);
  element = g_malloc (anf_dtype_size (tensor->dtype));
  anf_dtype_store_real (tensor->dtype, element, 0, value);
  used = choose_stream (tensor->device, stream, error);
  return used != NULL && used->driver->fill (tensor, element, used, error)
         && (used == stream || anf_stream_synchronize (used, error));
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
  AnfStream *used;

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
  if (!anf_stream_await (stream, source, error))
    return FALSE;
  used = choose_copying_stream (source, destination, stream, error);
  if (used == stream && used != NULL && used->queue != NULL && !anf_tensor_is_remote (destination))
    g_ptr_array_add (used->destinations, anf_tensor_ref (destination));
  return used != NULL && used->driver->copy (source, destination, used, error)
         && (used == stream || anf_stream_synchronize (used, error));
}
