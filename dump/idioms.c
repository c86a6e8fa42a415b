/* All of these are MindSpore's so far. */
#include "dump/idioms.h"

const char *
anf_idiom_given_name (const AnfNode *node)
{
  const char *name = node->name;

  if (name == NULL || node->graph->module->producer == NULL)
    return name;
  if (strstr (name, "CNode") != NULL || strstr (name, "ValueNode") != NULL)
    return NULL;
  /* "equiv_12_loss" is a copy of "loss". */
  if (g_str_has_prefix (name, "equiv"))
    name += strlen ("equiv") + strspn (name + strlen ("equiv"), "0123456789_");
  return name;
}

gsize
anf_idiom_telling_length (const char *spelling)
{
  static const char *const shapes[] = { ", TupleShape(", ", ListShape[", ", NoShape" };
  gsize length = strlen (spelling);

  for (guint i = 0; i < G_N_ELEMENTS (shapes); i++)
    {
      const char *shape = strstr (spelling, shapes[i]);

      if (shape != NULL)
        length = MIN (length, (gsize) (shape - spelling));
    }
  return length;
}

gboolean
anf_idiom_is_weight (const AnfNode *parameter)
{
  const AnfType *type = parameter->type;

  return parameter->graph == parameter->graph->module->entry
         && ((type != NULL && type->spelling != NULL && g_str_has_prefix (type->spelling, "Ref"))
             || anf_attrs_find (parameter->attrs, "has_default") != NULL);
}
