#include "tools/command.h"

extern const AnfCommand anf_command_run, anf_command_opt, anf_command_quantize, anf_command_passes,
    anf_command_ops;

int
main (int argc, char **argv)
{
  static const AnfCommand *const commands[] = {
    &anf_command_run,    &anf_command_opt, &anf_command_quantize,
    &anf_command_passes, &anf_command_ops, NULL,
  };

  return anf_command_main (
      "anfora", "Compiles and runs tensor graphs. SAVE_GRAPHS=2 writes a snapshot after each pass.",
      commands, NULL, argc, argv);
}
