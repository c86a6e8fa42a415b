/* ir-to-dot FILE.ir prints the drawing of any module that parses, whether or not it compiles. */
#include "dump/dot/dot.h"
#include "dump/text/text.h"

#include <stdio.h>

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (GString) drawing = NULL;
  g_autofree char *text = NULL;
  gsize length;

  if (argc == 2 && g_file_get_contents (argv[1], &text, &length, &error))
    module = anf_text_parse (text, length, argv[1], &error);
  if (module == NULL)
    {
      g_printerr ("%s\n", error != NULL ? error->message : "usage: ir-to-dot FILE.ir");
      return 2;
    }
  drawing = anf_dot_print (module);
  return fputs (drawing->str, stdout) == EOF;
}
