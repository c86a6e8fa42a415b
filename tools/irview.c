#include "tools/command.h"

extern const AnfCommand anf_command_ls, anf_command_show, anf_command_diff, anf_command_why;
extern const AnfCommand anf_command_find, anf_command_mem, anf_command_render, anf_command_window;
extern const AnfCommand anf_command_bisect, anf_command_reduce;

int
main (int argc, char **argv)
{
  static const AnfCommand *const commands[] = {
    &anf_command_ls,     &anf_command_show,
    &anf_command_diff,   &anf_command_why,
    &anf_command_find,   &anf_command_mem,
    &anf_command_render, &anf_command_bisect,
    &anf_command_reduce, NULL,
  };

  return anf_command_main (
      "irview",
      "Shows what each pass did. A SNAPSHOT is a file, or DUMP:N for row N of 'irview ls'.",
      commands, &anf_command_window, argc, argv);
}
