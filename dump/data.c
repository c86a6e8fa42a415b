#include "dump/data.h"

#include "core/error.h"
#include "core/file.h"
#include "core/npy.h"
#include "ir/build.h"

#include <glib/gstdio.h>
#include <unistd.h>

#define DATA_FOLDER "data"
#define DIGEST_LENGTH 32
#define MOST_ELEMENTS_IN_TEXT 16

static AnfTensor *
read_file (const AnfNode *node, GError **error)
{
  g_autofree char *path = anf_file_resolve_beside (node->graph->module->path, node->file, error);
  g_autoptr (AnfTensor) tensor = path != NULL ? anf_npy_load (path, error) : NULL;
  g_autofree char *found = NULL;
  AnfTensorType type;

  if (tensor == NULL)
    return NULL;
  type = anf_tensor_type_of (tensor);
  if (anf_tensor_type_refines (&type, anf_node_tensor_type (node)))
    return g_steal_pointer (&tensor);
  found = anf_tensor_type_to_string (&type);
  return anf_fail_null (error, ANF_ERROR_TYPE, "%s holds %s, which is not the declared type",
                        node->file, found);
}

AnfTensor *
anf_data_read (const AnfNode *node, GError **error)
{
  GError *cause = NULL;
  AnfTensor *tensor = read_file (node, &cause);

  if (tensor != NULL)
    return tensor;
  if (g_error_matches (cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
    {
      g_clear_error (&cause);
      g_set_error (&cause, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                   "its value, %s, is missing; keep the data folder beside the file, or dump again "
                   "without SAVE_GRAPHS_DATA=0",
                   node->file);
    }
  anf_node_locate_error (node, &cause);
  g_propagate_error (error, cause);
  return NULL;
}

char *
anf_data_digest (const AnfNode *node)
{
  g_autoptr (AnfTensor) stored = NULL;
  const char *name;

  if (node->file == NULL)
    return anf_tensor_digest (node->value);
  name =
      g_str_has_prefix (node->file, DATA_FOLDER "/") ? node->file + strlen (DATA_FOLDER "/") : "";
  if (strspn (name, "0123456789abcdef") == DIGEST_LENGTH
      && g_str_equal (name + DIGEST_LENGTH, ".npy"))
    return g_strndup (name, DIGEST_LENGTH);
  stored = read_file (node, NULL);
  return stored != NULL ? anf_tensor_digest (stored) : NULL;
}

gboolean
anf_data_load_constants (AnfModule *module, GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GHashTable) first_readers = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      const AnfNode *twin;

      if (node->kind != ANF_NODE_CONSTANT || node->value != NULL)
        continue;
      twin = g_hash_table_lookup (first_readers, node->file);
      node->value = twin != NULL && anf_type_equal (twin->type, node->type)
                        ? anf_tensor_ref (twin->value)
                        : anf_data_read (node, error);
      if (node->value == NULL)
        return FALSE;
      g_hash_table_insert (first_readers, (gpointer) node->file, node);
      node->file = NULL;
    }
  return TRUE;
}

static gboolean
belongs_in_text (const AnfNode *node, gboolean weights_in_text)
{
  const AnfTensor *value = node->value;

  /* In the text, a value takes its shape from the type. */
  if (!anf_type_is_static (node->type) || value->n_elements > MOST_ELEMENTS_IN_TEXT)
    return FALSE;
  return weights_in_text || value->rank == 0 || !anf_dtype_is_float (value->dtype);
}

void
anf_data_name_file (AnfNode *node)
{
  g_autofree char *digest = anf_tensor_digest (node->value);
  g_autofree char *file = g_strconcat (DATA_FOLDER "/", digest, ".npy", NULL);

  node->file = anf_module_intern (node->graph->module, file);
}

void
anf_data_name_files (AnfModule *module, gboolean weights_in_text)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (node->value != NULL && node->file == NULL && !belongs_in_text (node, weights_in_text))
        anf_data_name_file (node);
    }
}

/* The file was cut short or edited. Someone may have meant that, so it is kept. */
static gboolean
restore_tensor (const AnfTensor *tensor, const char *path, GError **error)
{
  g_autofree char *kept = NULL;
  guint number = 0;

  do
    {
      g_free (kept);
      kept = g_strdup_printf ("%s.altered-%u", path, ++number);
    }
  while (g_file_test (kept, G_FILE_TEST_EXISTS));
  /* With a link, the old file stays in its place if the disk turns out to be full. */
  if (link (path, kept) != 0 && g_rename (path, kept) != 0)
    return anf_file_fail (error, "set aside", path);
  if (!anf_npy_save (tensor, path, error))
    return FALSE;
  anf_warn ("%s had been altered, and is written again; what it held is now in %s", path, kept);
  return TRUE;
}

static gboolean
store_tensor (const AnfTensor *tensor, const char *path, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autoptr (GString) header = anf_npy_header (tensor);
  g_autoptr (AnfFileDraft) draft = NULL;

  if (g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return anf_file_holds (path, header, tensor->data, anf_tensor_bytes (tensor))
           || restore_tensor (tensor, path, error);

  if (g_mkdir_with_parents (folder, 0777) != 0)
    return anf_file_fail (error, "create", folder);
  draft = anf_file_draft_new (folder, error);
  if (draft == NULL || !anf_file_draft_append (draft, header->str, header->len, error)
      || !anf_file_draft_append (draft, tensor->data, anf_tensor_bytes (tensor), error))
    return FALSE;
  if (anf_file_draft_publish (draft, path, error))
    return TRUE;

  /* Another process may have just stored the same tensor. */
  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return FALSE;
  g_clear_error (error);
  return TRUE;
}

gboolean
anf_data_store (const AnfModule *module, const char *folder, GHashTable *checked, GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfNode *node = nodes->pdata[i];
      g_autofree char *path = NULL;

      if (node->value == NULL || node->file == NULL)
        continue;
      path = g_build_filename (folder, node->file, NULL);
      if (checked != NULL && g_hash_table_contains (checked, path)
          && g_file_test (path, G_FILE_TEST_EXISTS))
        continue;
      if (!store_tensor (node->value, path, error))
        return FALSE;
      if (checked != NULL)
        g_hash_table_add (checked, g_steal_pointer (&path));
    }
  return TRUE;
}

char *
anf_data_kernel_path (const char *folder, const char *kernel)
{
  return strchr (kernel, '/') == NULL ? g_strdup_printf ("%s/kernels/%s.cu", folder, kernel) : NULL;
}
