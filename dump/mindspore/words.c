#include "dump/mindspore/words.h"

#include "dump/mindspore/reader.h"
#include "ir/foreign.h"
#include "ir/op.h"

struct _AnfMindSporeWords
{
  Reader reader;
};

AnfMindSporeWords *
anf_mindspore_words_new (AnfModule *module)
{
  AnfMindSporeWords *words = g_new0 (AnfMindSporeWords, 1);

  anf_ms_reader_init (&words->reader, module, span_of (""));
  return words;
}

void
anf_mindspore_words_free (AnfMindSporeWords *words)
{
  anf_ms_reader_clear (&words->reader);
  g_free (words);
}

void
anf_mindspore_set_op (AnfMindSporeWords *words, AnfNode *node, const char *text)
{
  const Operator *op;

  if (g_str_equal (text, "Return") || g_str_equal (text, "return"))
    {
      anf_node_set_input (node, 0, anf_module_primitive (words->reader.module, &anf_op_return));
      return;
    }
  words->reader.number = node->line;
  op = anf_ms_operator (&words->reader, span_of (text));
  anf_node_set_input (node, 0, op->primitive);
  node->attrs = anf_attrs_copy (op->attrs);
  if (op->spelling != NULL)
    anf_node_ensure_foreign (node)->spelling = op->spelling;
}

void
anf_mindspore_add_attr (AnfMindSporeWords *words, AnfNode *node, const char *name,
                        const char *value)
{
  words->reader.number = node->line;
  anf_ms_add_attr (&words->reader, &node->attrs, span_of (name), span_of (value),
                   "primitive_attrs");
}

AnfNode *
anf_mindspore_constant (AnfMindSporeWords *words, AnfGraph *graph, const char *text)
{
  if (words->reader.graph != graph)
    words->reader.n_constants = 0;
  words->reader.graph = graph;
  return anf_ms_constant (&words->reader, span_of (text), NULL);
}
