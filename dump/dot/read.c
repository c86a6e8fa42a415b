#include "dump/dot/dot.h"

#include "dump/dot/readers.h"
#include "ir/build.h"

AnfModule *
anf_dot_parse (const char *text, gsize length, const char *path, GError **error)
{
  g_autoptr (AnfModule) module = anf_module_new ();
  g_autoptr (AnfDrawing) drawing = NULL;

  module->path = anf_module_intern (module, path);
  drawing = anf_drawing_parse (text, length, module, error);
  if (drawing == NULL)
    return NULL;
  if (!anf_drawing_read_anfora (drawing) && !anf_drawing_read_mindspore (drawing))
    anf_drawing_read_any (drawing);
  else if (drawing->graphs->len > 1)
    anf_module_warn (module, 0, "the file has %u drawings; only the first is read",
                     drawing->graphs->len);
  return anf_drawing_check_budget (drawing, error) ? g_steal_pointer (&module) : NULL;
}
