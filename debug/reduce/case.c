#include "debug/reduce/case.h"

#include "core/file.h"
#include "dump/data.h"
#include "dump/text/text.h"
#include "ir/build.h"
#include "passes/pass.h"

#include <glib/gstdio.h>

void
anf_case_clear (AnfCase *self)
{
  g_clear_pointer (&self->before, anf_module_unref);
  g_clear_pointer (&self->after, anf_module_unref);
}

guint
anf_case_count_nodes (const AnfCase *self)
{
  return anf_module_count_cnodes (self->before) - self->before->graphs->len;
}

static void
remove_files (const char *folder)
{
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);

  for (const char *name; listing != NULL && (name = g_dir_read_name (listing)) != NULL;)
    {
      g_autofree char *path = g_build_filename (folder, name, NULL);

      g_unlink (path);
    }
}

void
anf_case_empty_folder (const char *folder)
{
  g_autofree char *data = g_build_filename (folder, "data", NULL);

  remove_files (data);
  g_rmdir (data);
  remove_files (folder);
}

/* A value that is small enough goes into the text. */
static gboolean
write_snapshot (AnfModule *module, const char *folder, const char *file, const char *comments,
                GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autofree char *path = g_build_filename (folder, file, NULL);
  g_autoptr (GString) text = NULL;

  for (guint i = 0; i < nodes->len; i++)
    ((AnfNode *) nodes->pdata[i])->file = NULL;
  module->compilation = "case";
  anf_data_name_files (module, TRUE);
  text = anf_text_print (module);
  g_string_insert (text, strchr (text->str, '\n') + 1 - text->str, comments);
  return anf_data_store (module, folder, NULL, error)
         && anf_file_write (path, text->str, text->len, error);
}

/* A snapshot that was written by hand may state any stage, or none. */
static char *
name_second_file (const AnfCase *self)
{
  const char *blamed = self->pass != NULL ? self->pass : "execute";
  const char *stage = self->after->stage != NULL ? self->after->stage : blamed;

  return g_strdelimit (g_strdup_printf ("%02d_%s_0001.ir", self->place, stage), "/", '-');
}

gboolean
anf_case_write (const AnfCase *self, const char *folder, GError **error)
{
  g_autoptr (AnfModule) before = anf_module_copy (self->before);
  g_autofree char *comments =
      g_strdup_printf ("# passes: %s\n# same results\n", self->pass != NULL ? self->pass : "infer");
  g_autofree char *file = self->after != NULL ? name_second_file (self) : NULL;

  /* That drops the plan and the lineage. */
  return anf_pass_run (anf_pass_find ("parse", NULL), &(AnfCompilation){ before }, error)
         && write_snapshot (before, folder, ANF_CASE_TEST_FILE, comments, error)
         && (file == NULL || write_snapshot (self->after, folder, file, "", error));
}
