#include "dump/onnx/import.h"

#include "core/file.h"
#include "dump/onnx/onnx.h"

#define LOCATION_EXTERNAL 1

AnfDType
anf_onnx_dtype (gint64 number, GError **error)
{
  static const char *const names[] = {
    [0] = "undefined",       [8] = "string",        [13] = "uint64",         [14] = "complex64",
    [15] = "complex128",     [17] = "float8e4m3fn", [18] = "float8e4m3fnuz", [19] = "float8e5m2",
    [20] = "float8e5m2fnuz", [21] = "uint4",        [22] = "int4",           [23] = "float4e2m1",
    [24] = "float8e8m0",     [25] = "uint2",        [26] = "int2",
  };
  gboolean is_listed = number >= 0 && number < (gint64) G_N_ELEMENTS (names);

  if (is_listed && anf_dtype_is_valid ((int) number))
    return number;
  if (is_listed)
    g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED, "the type %s is not supported",
                 names[number]);
  else
    g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                 "the type numbered %" G_GINT64_FORMAT " is not supported", number);
  return ANF_DTYPE_NONE;
}

static AnfTensor *
from_bytes (const Anf__Onnx__Tensor *proto, gconstpointer data, gsize length, GError **error)
{
  gsize needed = anf_dims_product (proto->n_dims, proto->dims) * anf_dtype_size (proto->dtype);
  AnfTensor *tensor;

  if (length != needed)
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "its shape needs %zu bytes of data, but it has %zu", needed, length);
  tensor = anf_tensor_new (proto->dtype, proto->n_dims, proto->dims, error);
  if (tensor != NULL && length > 0)
    memcpy (tensor->data, data, length);
  return tensor;
}

/* The narrow types are stored an element to an int32, floats by their bits. */
static AnfTensor *
from_int32s (const Anf__Onnx__Tensor *proto, GError **error)
{
  gsize size = anf_dtype_size (proto->dtype);
  g_autofree char *narrow = g_malloc (proto->n_int32s * size);

  for (gsize i = 0; i < proto->n_int32s; i++)
    anf_dtype_store_integer (anf_dtype_is_half (proto->dtype) ? ANF_DTYPE_UINT16 : proto->dtype,
                             narrow, i, proto->int32s[i]);
  return from_bytes (proto, narrow, proto->n_int32s * size, error);
}

static AnfTensor *
from_uint64s (const Anf__Onnx__Tensor *proto, GError **error)
{
  g_autofree guint32 *narrow = g_new (guint32, proto->n_uint64s);

  for (gsize i = 0; i < proto->n_uint64s; i++)
    narrow[i] = proto->uint64s[i];
  return from_bytes (proto, narrow, proto->n_uint64s * sizeof (guint32), error);
}

static const char *
external_field (const Anf__Onnx__Tensor *proto, const char *key)
{
  for (gsize i = 0; i < proto->n_external; i++)
    if (g_strcmp0 (proto->external[i]->key, key) == 0)
      return anf_onnx_text (proto->external[i]->value);
  return NULL;
}

/* A field that is absent leaves @value as it is. */
static gboolean
external_number (const Anf__Onnx__Tensor *proto, const char *key, guint64 most, guint64 *value,
                 GError **error)
{
  const char *text = external_field (proto, key);

  return text == NULL || g_ascii_string_to_unsigned (text, 10, 0, most, value, NULL)
         || anf_fail (error, ANF_ERROR_INVALID,
                      "its %s, %s, does not lie within %s; is that cut short?", key, text,
                      external_field (proto, "location"));
}

static AnfTensor *
from_external_file (const Anf__Onnx__Tensor *proto, const char *model_path, GError **error)
{

  g_autofree char *path = anf_file_resolve_beside (
      model_path, anf_onnx_text (external_field (proto, "location")), error);
  g_autoptr (GMappedFile) file = NULL;
  guint64 offset = 0, length;

  if (path == NULL)
    return NULL;
  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return anf_fail_null (error, ANF_ERROR_INVALID, "%s is not a regular file", path);
  file = g_mapped_file_new (path, FALSE, error);
  if (file == NULL
      || !external_number (proto, "offset", g_mapped_file_get_length (file), &offset, error))
    return NULL;
  length = g_mapped_file_get_length (file) - offset;
  if (!external_number (proto, "length", length, &length, error))
    return NULL;
  return from_bytes (proto, length > 0 ? g_mapped_file_get_contents (file) + offset : NULL, length,
                     error);
}

AnfTensor *
anf_onnx_tensor (const Anf__Onnx__Tensor *proto, const char *model_path, GError **error)
{
  if (anf_onnx_dtype (proto->dtype, error) == ANF_DTYPE_NONE
      || !anf_dims_check (proto->n_dims, proto->dims, error))
    return NULL;
  if (proto->location == LOCATION_EXTERNAL)
    return from_external_file (proto, model_path, error);
  if (proto->has_raw)
    return from_bytes (proto, proto->raw.data, proto->raw.len, error);
  switch (proto->dtype)
    {
    case ANF_DTYPE_FLOAT32:
      return from_bytes (proto, proto->floats, proto->n_floats * sizeof (float), error);
    case ANF_DTYPE_FLOAT64:
      return from_bytes (proto, proto->doubles, proto->n_doubles * sizeof (double), error);
    case ANF_DTYPE_INT64:
      return from_bytes (proto, proto->int64s, proto->n_int64s * sizeof (gint64), error);
    case ANF_DTYPE_UINT32:
      return from_uint64s (proto, error);
    default:
      return from_int32s (proto, error);
    }
}

AnfTensor *
anf_onnx_load_tensor (const char *path, GError **error)
{
  gsize length;
  g_autofree char *contents = anf_file_read (path, G_MAXSIZE, &length, error);
  Anf__Onnx__Tensor *proto;
  AnfTensor *tensor;

  if (contents == NULL)
    return NULL;
  proto = anf__onnx__tensor__unpack (NULL, length, (const guint8 *) contents);
  if (proto == NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%s: not an ONNX tensor, or cut short", path);
  tensor = anf_onnx_tensor (proto, path, error);
  anf__onnx__tensor__free_unpacked (proto, NULL);
  if (tensor == NULL)
    g_prefix_error (error, "%s: ", path);
  return tensor;
}
