#include "core/safetensors.h"

#include "core/error.h"
#include "core/file.h"
#include "core/json.h"
#include "core/memory.h"
#include "core/text.h"

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define LENGTH_BYTES 8
#define MAX_HEADER_BYTES 100000000 /* as in other readers */
#define MOST_GROWTH 12             /* from an entry's text to its records */
#define METADATA "__metadata__"

static const char *const dtype_names[] = {
  [ANF_DTYPE_FLOAT16] = "F16", [ANF_DTYPE_BFLOAT16] = "BF16", [ANF_DTYPE_FLOAT32] = "F32",
  [ANF_DTYPE_FLOAT64] = "F64", [ANF_DTYPE_INT8] = "I8",       [ANF_DTYPE_INT16] = "I16",
  [ANF_DTYPE_INT32] = "I32",   [ANF_DTYPE_INT64] = "I64",     [ANF_DTYPE_UINT8] = "U8",
  [ANF_DTYPE_UINT16] = "U16",  [ANF_DTYPE_UINT32] = "U32",    [ANF_DTYPE_BOOL] = "BOOL",
};

/* What the header says of a tensor. */
typedef struct
{
  GString *name;
  AnfDType dtype;
  gboolean has_shape;
  guint rank;
  gint64 dims[ANF_MAX_RANK];
  guint n_offsets;
  gint64 offsets[2];
} Entry;

static void
clear_named (AnfNamedTensor *named)
{
  g_string_free (named->name, TRUE);
  anf_tensor_unref (named->tensor);
}

GArray *
anf_checkpoint_new (void)
{
  GArray *checkpoint = g_array_new (FALSE, FALSE, sizeof (AnfNamedTensor));

  g_array_set_clear_func (checkpoint, (GDestroyNotify) clear_named);
  return checkpoint;
}

void
anf_checkpoint_add (GArray *checkpoint, const char *name, gsize length, AnfTensor *tensor)
{
  AnfNamedTensor named = { g_string_new_len (name, length), anf_tensor_ref (tensor) };

  g_array_append_val (checkpoint, named);
}

static gboolean
is (const GString *text, const char *word)
{
  return text->len == strlen (word) && strcmp (text->str, word) == 0;
}

static gboolean
blame (const GString *name, GError **error)
{
  g_autofree char *printable = anf_text_abridge (name->str, 200);

  g_prefix_error (error, "the tensor '%s': ", printable);
  return FALSE;
}

static gboolean
fail_syntax (const AnfJson *json, const char *expected, GError **error)
{
  g_autofree char *rest = g_strndup (json->next, MIN (json->end - json->next, 100));
  g_autofree char *printable = anf_text_abridge (rest, 20);

  return anf_fail (error, ANF_ERROR_INVALID, "the header is malformed: expected %s, found %s",
                   expected, *rest == '\0' ? "its end" : printable);
}

static gboolean
read_dtype (AnfJson *json, Entry *entry, GError **error)
{
  g_autoptr (GString) name = g_string_new (NULL);
  g_autofree char *printable = NULL;

  if (!anf_json_read_string (json, name))
    return fail_syntax (json, "the name of a dtype", error);
  for (entry->dtype = 0; entry->dtype < G_N_ELEMENTS (dtype_names); entry->dtype++)
    if (dtype_names[entry->dtype] != NULL && is (name, dtype_names[entry->dtype]))
      return TRUE;
  printable = anf_text_abridge (name->str, 20);
  return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                   "the dtype %s is not supported; convert it to F32 or I64 before saving",
                   printable);
}

static gboolean
read_field (AnfJson *json, Entry *entry, GError **error)
{
  g_autoptr (GString) key = g_string_new (NULL);

  if (!anf_json_read_string (json, key) || !anf_json_accept (json, ":"))
    return fail_syntax (json, "a key and a colon", error);
  if ((is (key, "dtype") && entry->dtype != ANF_DTYPE_NONE)
      || (is (key, "shape") && entry->has_shape)
      || (is (key, "data_offsets") && entry->n_offsets > 0))
    return anf_fail (error, ANF_ERROR_INVALID, "its %s is given twice", key->str);
  if (is (key, "dtype"))
    return read_dtype (json, entry, error);
  if (is (key, "shape"))
    {
      entry->has_shape = TRUE;
      return anf_json_read_sizes (json, entry->dims, ANF_MAX_RANK, &entry->rank)
                 ? anf_dims_check (entry->rank, entry->dims, error)
                 : fail_syntax (json, "a list of sizes", error);
    }
  if (is (key, "data_offsets"))
    return anf_json_read_sizes (json, entry->offsets, 2, &entry->n_offsets)
           || fail_syntax (json, "a list of offsets", error);
  return anf_json_skip_value (json) || fail_syntax (json, "a value", error);
}

static gboolean
read_entry (AnfJson *json, gint64 data_bytes, Entry *entry, GError **error)
{
  const gint64 *offsets = entry->offsets;
  gint64 needed;

  if (!anf_json_accept (json, "{"))
    return fail_syntax (json, "'{'", error);
  do
    if (!read_field (json, entry, error))
      return FALSE;
  while (anf_json_accept (json, ","));
  if (!anf_json_accept (json, "}"))
    return fail_syntax (json, "',' or '}'", error);

  if (entry->dtype == ANF_DTYPE_NONE || !entry->has_shape || entry->n_offsets != 2)
    return anf_fail (error, ANF_ERROR_INVALID, "it needs a dtype, a shape and two data_offsets");
  needed = anf_dims_product (entry->rank, entry->dims) * anf_dtype_size (entry->dtype);
  if (offsets[1] - offsets[0] != needed)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "its shape needs %" G_GINT64_FORMAT " bytes, but its offsets are "
                     "%" G_GINT64_FORMAT " and %" G_GINT64_FORMAT,
                     needed, offsets[0], offsets[1]);
  if (offsets[1] > data_bytes)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "it ends at byte %" G_GINT64_FORMAT " of the data, which has %" G_GINT64_FORMAT
                     "; the file may be cut short",
                     offsets[1], data_bytes);
  return TRUE;
}

static void
free_entry (Entry *entry)
{
  g_string_free (entry->name, TRUE);
  g_free (entry);
}

static gboolean
read_header (AnfJson *json, gint64 data_bytes, GPtrArray *entries, GError **error)
{
  g_autoptr (GHashTable) names =
      g_hash_table_new ((GHashFunc) g_string_hash, (GEqualFunc) g_string_equal);
  g_autoptr (GString) name = g_string_new (NULL);

  if (!anf_json_accept (json, "{"))
    return fail_syntax (json, "'{'", error);
  for (gboolean is_first = TRUE; !anf_json_accept (json, "}"); is_first = FALSE)
    {
      Entry *entry;

      if (!is_first && !anf_json_accept (json, ","))
        return fail_syntax (json, "',' or '}'", error);
      if (!anf_json_read_string (json, name) || !anf_json_accept (json, ":"))
        return fail_syntax (json, "a name and a colon", error);
      if (is (name, METADATA))
        {
          if (!anf_json_skip_value (json))
            return fail_syntax (json, "metadata", error);
          continue;
        }
      entry = g_new0 (Entry, 1);
      entry->name = g_string_new_len (name->str, name->len);
      g_ptr_array_add (entries, entry);
      if (!g_hash_table_add (names, entry->name))
        return anf_fail (error, ANF_ERROR_INVALID, "it is listed twice") || blame (name, error);
      if (!read_entry (json, data_bytes, entry, error))
        return blame (name, error);
    }
  return anf_json_is_done (json) || fail_syntax (json, "its end", error);
}

static int
compare_places (gconstpointer first, gconstpointer second)
{
  const gint64 *a = (*(Entry *const *) first)->offsets, *b = (*(Entry *const *) second)->offsets;
  guint i = a[0] == b[0];

  return (a[i] > b[i]) - (a[i] < b[i]);
}

/* The format wants each byte of the data to be in exactly one tensor. */
static gboolean
check_tiling (GPtrArray *entries, gint64 data_bytes, GError **error)
{
  g_autoptr (GPtrArray) sorted = g_ptr_array_copy (entries, NULL, NULL);
  gint64 end = 0;

  g_ptr_array_set_free_func (sorted, NULL);
  g_ptr_array_sort (sorted, compare_places);
  for (guint i = 0; i < sorted->len; i++)
    {
      const Entry *entry = sorted->pdata[i];

      if (entry->offsets[0] < end)
        {
          g_autofree char *other =
              anf_text_abridge (((const Entry *) sorted->pdata[i - 1])->name->str, 200);

          return anf_fail (error, ANF_ERROR_INVALID, "its data overlaps that of '%s'", other)
                 || blame (entry->name, error);
        }
      if (entry->offsets[0] > end)
        return anf_fail (error, ANF_ERROR_INVALID, "the bytes before it belong to no tensor")
               || blame (entry->name, error);
      end = entry->offsets[1];
    }
  return end == data_bytes
         || anf_fail (error, ANF_ERROR_INVALID, "the last bytes of the file belong to no tensor");
}

/* The data can't be read again. */
static gboolean
take_tensor (const Entry *entry, const char *data, GArray *checkpoint, GError **error)
{
  g_autoptr (AnfTensor) tensor = anf_tensor_new (entry->dtype, entry->rank, entry->dims, error);
  const char *start = data + entry->offsets[0];

  if (tensor == NULL)
    return blame (entry->name, error);
  if (entry->dtype == ANF_DTYPE_BOOL)
    for (gint64 i = 0; i < tensor->n_elements; i++)
      ((guint8 *) tensor->data)[i] = start[i] != 0;
  else
    memcpy (tensor->data, start, anf_tensor_bytes (tensor));
  if (anf_tensor_bytes (tensor) >= ANF_FILE_RELEASE_BYTES)
    anf_file_release (start, data + entry->offsets[1]);
  anf_checkpoint_add (checkpoint, entry->name->str, entry->name->len, tensor);
  return TRUE;
}

static gboolean
find_header (const char *contents, gsize length, AnfJson *json, GError **error)
{
  guint64 header_bytes;

  if (length <= LENGTH_BYTES
      || !(contents[LENGTH_BYTES] == '{' || g_ascii_isspace (contents[LENGTH_BYTES])))
    return anf_fail (error, ANF_ERROR_INVALID,
                     "not a safetensors file; save PyTorch's weights with "
                     "safetensors.torch.save_file()");
  memcpy (&header_bytes, contents, LENGTH_BYTES);
  if (header_bytes > MAX_HEADER_BYTES)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "not a safetensors file, or a damaged one: its header would take "
                     "%" G_GUINT64_FORMAT " bytes, and the limit is 100 MB",
                     header_bytes);
  if (header_bytes > length - LENGTH_BYTES)
    return anf_fail (error, ANF_ERROR_INVALID, "the file ends inside its header");
  if (!anf_memory_has_room (header_bytes * MOST_GROWTH))
    return anf_fail (error, ANF_ERROR_MEMORY, "not enough memory for the tensors that it lists");
  *json = (AnfJson){ contents + LENGTH_BYTES, contents + LENGTH_BYTES + header_bytes };
  return g_utf8_validate_len (json->next, header_bytes, NULL)
         || anf_fail (error, ANF_ERROR_INVALID, "the header is not UTF-8 text");
}

static GArray *
parse (const char *contents, gsize length, GError **error)
{
  g_autoptr (GPtrArray) entries = g_ptr_array_new_with_free_func ((GDestroyNotify) free_entry);
  g_autoptr (GArray) checkpoint = anf_checkpoint_new ();
  AnfJson json;

  if (!find_header (contents, length, &json, error)
      || !read_header (&json, contents + length - json.end, entries, error)
      || !check_tiling (entries, contents + length - json.end, error))
    return NULL;
  for (guint i = 0; i < entries->len; i++)
    if (!take_tensor (entries->pdata[i], json.end, checkpoint, error))
      return NULL;
  return g_steal_pointer (&checkpoint);
}

GArray *
anf_safetensors_load (const char *path, GError **error)
{
  gsize length;
  g_autofree char *contents = anf_file_read (path, G_MAXSIZE, &length, error);
  GArray *checkpoint;

  if (contents == NULL)
    return NULL;
  checkpoint = parse (contents, length, error);
  if (checkpoint == NULL)
    g_prefix_error (error, "%s: ", path);
  return checkpoint;
}

/* The data goes by falling size of element, so that a reader that maps the file finds it aligned.
 * The header keeps the caller's order. */
static GPtrArray *
lay_out (const GArray *checkpoint, gsize *offsets)
{
  GPtrArray *order = g_ptr_array_new ();
  gsize offset = 0;

  for (gsize size = sizeof (double); size > 0; size /= 2)
    for (guint i = 0; i < checkpoint->len; i++)
      {
        AnfTensor *tensor = g_array_index (checkpoint, AnfNamedTensor, i).tensor;

        if (anf_dtype_size (tensor->dtype) != size)
          continue;
        g_ptr_array_add (order, tensor);
        offsets[i] = offset;
        offset += anf_tensor_bytes (tensor);
      }
  return order;
}

static void
append_entry (GString *header, const AnfNamedTensor *named, gsize offset)
{
  const AnfTensor *tensor = named->tensor;

  anf_json_append_string (header, named->name);
  g_string_append_printf (header, ":{\"dtype\":\"%s\",\"shape\":[", dtype_names[tensor->dtype]);
  for (guint i = 0; i < tensor->rank; i++)
    g_string_append_printf (header, "%s%" G_GINT64_FORMAT, i > 0 ? "," : "", tensor->dims[i]);
  g_string_append_printf (header, "],\"data_offsets\":[%zu,%zu]}", offset,
                          offset + anf_tensor_bytes (tensor));
}

static GString *
make_header (const GArray *checkpoint, const gsize *offsets, GError **error)
{
  g_autoptr (GString) header = g_string_new ("{");

  for (guint i = 0; i < checkpoint->len; i++)
    {
      const AnfNamedTensor *named = &g_array_index (checkpoint, AnfNamedTensor, i);

      if (is (named->name, METADATA))
        return anf_fail_null (error, ANF_ERROR_INVALID,
                              "the format keeps the name '" METADATA "' for itself; pick another");
      append_entry (g_string_append (header, i > 0 ? "," : ""), named, offsets[i]);
    }
  g_string_append_c (header, '}');
  while (header->len % sizeof (double) != 0)
    g_string_append_c (header, ' ');
  if (header->len > MAX_HEADER_BYTES)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "the header would be over the limit of 100 MB; split the checkpoint");
  return g_steal_pointer (&header);
}

static gboolean
fill_draft (AnfFileDraft *draft, const GArray *checkpoint, GError **error)
{
  g_autofree gsize *offsets = g_new0 (gsize, checkpoint->len);
  g_autoptr (GPtrArray) order = lay_out (checkpoint, offsets);
  g_autoptr (GString) header = make_header (checkpoint, offsets, error);

  if (header == NULL
      || !anf_file_draft_append (draft, &(guint64){ header->len }, LENGTH_BYTES, error)
      || !anf_file_draft_append (draft, header->str, header->len, error))
    return FALSE;
  for (guint i = 0; i < order->len; i++)
    {
      const AnfTensor *tensor = order->pdata[i];

      if (!anf_file_draft_append (draft, tensor->data, anf_tensor_bytes (tensor), error))
        return FALSE;
    }
  return TRUE;
}

gboolean
anf_safetensors_save (const GArray *checkpoint, const char *path, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autoptr (AnfFileDraft) draft = anf_file_draft_new (folder, error);

  if (draft != NULL && fill_draft (draft, checkpoint, error))
    return anf_file_draft_replace (draft, path, error);
  g_prefix_error (error, "%s: ", path);
  return FALSE;
}
