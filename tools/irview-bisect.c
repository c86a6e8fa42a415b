#include "tools/hunt.h"

static AnfExit
run (char **operands, GError **error)
{
  g_autoptr (AnfDump) dump = anf_dump_open (operands[0], error);
  g_autoptr (AnfVerdict) verdict = dump != NULL ? anf_command_hunt (dump, error) : NULL;

  if (verdict == NULL)
    return ANF_EXIT_BAD_INPUT;
  if (anf_hunt_options.as_json)
    {
      g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());

      anf_verdict_add_to_json (verdict, json);
      anf_json_print (json_builder_end_object (json));
    }
  else
    anf_verdict_print (verdict, dump);
  return verdict->finding != NULL ? ANF_EXIT_FOUND : ANF_EXIT_OK;
}

const AnfCommand anf_command_bisect = {
  "bisect",
  "DUMP",
  1,
  "Run the snapshots, and name the first stage and node that change the result",
  "SAVE_GRAPHS=2 python train.py && irview bisect ./ir",
  NULL,
  run,
  anf_hunt_entries,
};
