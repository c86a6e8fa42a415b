#include "tools/command.h"

extern const AnfCommand anf_command_ls, anf_command_show, anf_command_diff;

int
main (int argc, char **argv)
{
  static const AnfCommand *const commands[] = {
    &anf_command_ls,
    &anf_command_show,
    &anf_command_diff,
    NULL,
  };

  return anf_command_main (
      "irview",
      "Shows what each pass did. A SNAPSHOT is a file, or DUMP:N for row N of 'irview ls'.",
      commands, NULL, argc, argv);
}
