#include "dump/mindspore/reader.h"

void
anf_ms_reader_init (Reader *reader, AnfModule *module, Span text)
{
  *reader = (Reader){
    .module = module,
    .scratch = g_string_new (NULL),
    .rest = text,
    .unreleased = text.start,
    .nodes = g_hash_table_new (NULL, NULL),
    .parameters = g_hash_table_new (NULL, NULL),
    .parameter_ids = g_hash_table_new (NULL, NULL),
    .parents = g_array_new (FALSE, FALSE, sizeof (Reference)),
    .references = g_array_new (FALSE, FALSE, sizeof (Reference)),
    .forward_references = g_array_new (FALSE, FALSE, sizeof (Reference)),
    .frames = g_array_new (FALSE, FALSE, sizeof (Frame)),
    .next_frame = -1,
    .args = g_array_new (FALSE, FALSE, sizeof (Span)),
    .arg_types = g_array_new (FALSE, FALSE, sizeof (Span)),
    .inputs = g_ptr_array_new (),
    .node_sources = g_ptr_array_new (),
    .parameter_names = anf_lexicon_new (NULL, NULL),
    .graphs = anf_lexicon_new (NULL, NULL),
    .graph_aliases = anf_lexicon_new (NULL, NULL),
    .operators = anf_lexicon_new (NULL, anf_ms_operator_free),
    .attrs = anf_lexicon_new (NULL, (GDestroyNotify) anf_attrs_free),
    .literals = anf_lexicon_new (NULL, NULL),
    .types = anf_lexicon_new (NULL, NULL),
    .types_by_spelling = anf_lexicon_new (NULL, (GDestroyNotify) anf_type_unref),
    .kernels = anf_lexicon_new (NULL, NULL),
    .source_lists = anf_lexicon_new (NULL, (GDestroyNotify) g_ptr_array_unref),
  };
  for (guint i = 0; i < G_N_ELEMENTS (reader->sources); i++)
    reader->sources[i] = anf_lexicon_new (NULL, NULL);
  anf_ms_next_line (reader);
}

void
anf_ms_reader_clear (Reader *reader)
{
  g_string_free (reader->scratch, TRUE);
  anf_attrs_free (reader->preamble.attrs);
  g_hash_table_unref (reader->nodes);
  g_hash_table_unref (reader->parameters);
  g_hash_table_unref (reader->parameter_ids);
  anf_lexicon_free (reader->parameter_names);
  anf_lexicon_free (reader->graphs);
  anf_lexicon_free (reader->graph_aliases);
  g_array_unref (reader->parents);
  g_array_unref (reader->references);
  g_array_unref (reader->forward_references);
  g_array_unref (reader->frames);
  anf_lexicon_free (reader->operators);
  anf_lexicon_free (reader->attrs);
  anf_lexicon_free (reader->literals);
  anf_lexicon_free (reader->types);
  anf_lexicon_free (reader->types_by_spelling);
  anf_lexicon_free (reader->kernels);
  for (guint i = 0; i < G_N_ELEMENTS (reader->sources); i++)
    anf_lexicon_free (reader->sources[i]);
  anf_lexicon_free (reader->source_lists);
  g_array_unref (reader->args);
  g_array_unref (reader->arg_types);
  g_ptr_array_unref (reader->inputs);
  g_ptr_array_unref (reader->node_sources);
}
