/* Calibration data from .npy files. */
#include "program/quantize/quantizer.h"

#include "core/error.h"
#include "core/text.h"
#include "program/quantize/batch.h"
#include "program/quantize/rows.h"

typedef struct
{
  const AnfGraph *entry;
  const char *const *paths; /* by input */
  GPtrArray *rows;          /* of AnfRows, likewise */
  gint64 n_samples, batch_size;
} Files;

static gboolean
refuse (const AnfGraph *entry, const char *cause, const char *subject, GError **error)
{
  g_autoptr (GString) flags = g_string_new (NULL);

  for (guint i = 0; i < entry->parameters->len; i++)
    g_string_append_printf (flags, " --calibrate %s=FILE.npy",
                            anf_node_label (anf_graph_parameter (entry, i)));
  return anf_fail (error, ANF_ERROR_INVALID, "%s '%s'; the model needs%s", cause, subject,
                   flags->str);
}

/* Names and paths may both hold a '='. */
static gboolean
assign (const AnfGraph *entry, const char *spec, const char **paths, GError **error)
{
  const char *path = spec;
  guint input = 0;

  for (guint i = 0; i < entry->parameters->len; i++)
    {
      const char *name = anf_node_label (anf_graph_parameter (entry, i));
      const char *end = g_str_has_prefix (spec, name) ? spec + strlen (name) : spec;

      if (*end == '=' && end > path)
        {
          path = end + 1;
          input = i;
        }
    }
  if (path == spec
      && (entry->parameters->len > 1
          || (strchr (spec, '=') != NULL && !g_file_test (spec, G_FILE_TEST_EXISTS))))
    return refuse (entry, "there is no input's name and '=' at the start of", spec, error);
  if (paths[input] != NULL)
    return refuse (entry, "there are two files for the input",
                   anf_node_label (anf_graph_parameter (entry, input)), error);
  paths[input] = path;
  return TRUE;
}

static gboolean
blame (const Files *files, guint input, GError **error)
{
  g_prefix_error (error, "%s: ", files->paths[input]);
  return FALSE;
}

static gboolean
open_all (Files *files, GError **error)
{
  g_autoptr (GArray) types = g_array_new (FALSE, FALSE, sizeof (AnfTensorType));

  for (guint i = 0; i < files->entry->parameters->len; i++)
    {
      const AnfNode *parameter = anf_graph_parameter (files->entry, i);
      AnfRows *rows;

      if (files->paths[i] == NULL)
        return refuse (files->entry, "there is no calibration data for the input",
                       anf_node_label (parameter), error);
      rows = anf_rows_open (files->paths[i], error);
      if (rows == NULL)
        return FALSE;
      g_ptr_array_add (files->rows, rows);
      if (!anf_batch_check_type (parameter, anf_rows_get_type (rows), error))
        return blame (files, i, error);
      g_array_append_vals (types, anf_rows_get_type (rows), 1);
      files->n_samples = anf_rows_get_type (rows)->dims[0];
    }
  return anf_batch_choose_size (files->entry, types, &files->batch_size, error);
}

static gboolean
read_batch (const Files *files, gint64 first, GPtrArray *data, GError **error)
{
  for (guint i = 0; i < files->rows->len; i++)
    {
      g_autoptr (AnfTensor) rows = anf_rows_read (
          files->rows->pdata[i], first, MIN (files->batch_size, files->n_samples - first), error);

      if (rows == NULL)
        return FALSE;
      g_ptr_array_add (
          data, anf_batch_convert (anf_graph_parameter (files->entry, i), rows, first, error));
      if (data->pdata[i] == NULL)
        return blame (files, i, error);
    }
  return TRUE;
}

/* Without a @quantizer, it only checks them. */
static gboolean
feed_all (const Files *files, AnfQuantizer *quantizer, GError **error)
{
  for (gint64 first = 0; first < files->n_samples; first += files->batch_size)
    {
      g_autoptr (GPtrArray) data = anf_tensor_array_new ();

      if (!read_batch (files, first, data, error)
          || (quantizer != NULL && !anf_quantizer_feed (quantizer, data, files->n_samples, error)))
        return FALSE;
    }
  return TRUE;
}

gboolean
anf_quantizer_feed_files (AnfQuantizer *self, const char *const *specs, GError **error)
{
  const AnfGraph *entry = anf_quantizer_get_entry (self);
  g_autofree const char **paths = g_new0 (const char *, entry->parameters->len);
  g_autoptr (GPtrArray) rows = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_rows_free);
  Files files = { entry, paths, rows };

  for (; specs != NULL && *specs != NULL; specs++)
    if (!assign (entry, *specs, paths, error))
      return FALSE;
  /* Reading takes far less time than calibrating, so a bad last sample is found at once. */
  return open_all (&files, error) && feed_all (&files, NULL, error)
         && feed_all (&files, self, error);
}
