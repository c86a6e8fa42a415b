#include "tools/hunt.h"

#include "core/text.h"
#include "debug/reduce/reduce.h"
#include "passes/pass.h"
#include "tools/interrupt.h"

static char *folder;

static const GOptionEntry options[] = {
  { "output", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "Write the case into this new folder",
    "DIR" },
  G_OPTION_ENTRY_NULL,
};

/* @reduction is NULL if there is no fault. */
static void
print_json (const AnfVerdict *verdict, const AnfReduced *reduction)
{
  g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());

  anf_verdict_add_to_json (verdict, json);
  anf_json_add_string (json, "test", reduction != NULL ? ANF_CASE_TEST_FILE : NULL);
  if (reduction != NULL)
    {
      anf_json_add_integer (json, "nodes", reduction->n_nodes);
      anf_json_add_integer (json, "nodes_before", reduction->n_nodes_before);
      anf_json_add_boolean (json, "pass_was_run", reduction->is_from_pass);
    }
  anf_json_print (json_builder_end_object (json));
}

static void
print_text (const AnfVerdict *verdict, const AnfDump *dump, const AnfReduced *reduction)
{
  g_autofree char *test = g_build_filename (folder, ANF_CASE_TEST_FILE, NULL);
  const char *stage = reduction != NULL ? verdict->finding->snapshot->stage : NULL;

  anf_verdict_print (verdict, dump);
  if (reduction == NULL)
    {
      anf_command_print ("There is nothing to reduce.\n");
      return;
    }
  anf_command_print ("\nReduced %u node%s to %u: %s\n", reduction->n_nodes_before,
                     anf_plural (reduction->n_nodes_before), reduction->n_nodes, test);
  if (verdict->finding->kind == ANF_FINDING_REWRITE && !reduction->is_from_pass)
    anf_command_print (
        anf_pass_find (stage, NULL) != NULL
            ? "The snapshot beside it is cut from the dump, as %s does not make this fault here.\n"
            : "The snapshot beside it is cut from the dump, as the pass %s is not loaded here.\n",
        stage);
}

/* It has a scratch folder to remove before Ctrl-C may end it. */
static gboolean
reduce (const AnfVerdict *verdict, AnfReduced *reduction, GError **error)
{
  AnfRunOptions run_options = anf_hunt_options.run;
  gboolean is_written;

  run_options.cancellable = anf_interrupt_defer ();
  is_written = anf_reduce (verdict, &run_options, folder, reduction, error);
  anf_interrupt_resume ();
  return is_written;
}

static AnfExit
run (char **operands, GError **error)
{
  g_autoptr (AnfDump) dump = NULL;
  g_autoptr (AnfVerdict) verdict = NULL;
  AnfReduced reduction, *reduced = NULL;

  if (folder == NULL)
    {
      g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "say where to write, with -o DIR");
      return ANF_EXIT_BAD_INPUT;
    }
  dump = anf_reduce_check_folder (folder, error) ? anf_dump_open (operands[0], error) : NULL;
  verdict = dump != NULL ? anf_command_hunt (dump, error) : NULL;
  if (verdict != NULL && verdict->finding != NULL)
    reduced = &reduction;
  if (verdict == NULL || (reduced != NULL && !reduce (verdict, reduced, error)))
    return ANF_EXIT_BAD_INPUT;
  if (anf_hunt_options.as_json)
    print_json (verdict, reduced);
  else
    print_text (verdict, dump, reduced);
  return reduced != NULL ? ANF_EXIT_OK : ANF_EXIT_FOUND;
}

const AnfCommand anf_command_reduce = {
  "reduce",
  "DUMP",
  1,
  "Shrink what bisect finds to a few nodes, with their inputs, as a pass test",
  "irview reduce ./ir -o case",
  options,
  run,
  anf_hunt_entries,
};
