/* The outline of a file: its header, and the lines that open, describe and close a graph. */
#include "dump/mindspore/reader.h"
#include "ir/op.h"

#define FRAGMENT "fragment"

/* Of graphs that share a name, a reference means the first. The entry gives way, since from 2.3 it
 * only starts the graph that it is named after. */
static AnfGraph *
add_graph (Reader *reader, Span name)
{
  const char *interned = anf_ms_intern (reader, name);
  AnfGraph *namesake = *anf_ms_recall (reader->graphs, name);
  AnfGraph *graph = anf_module_add_graph (reader->module, *interned != '\0' ? interned : FRAGMENT);

  if (namesake == NULL || namesake == reader->module->entry)
    *anf_ms_recall (reader->graphs, name) = graph;
  return graph;
}

static Span
opening_name (Span text)
{
  return span_before (span_before (span_before (text, "\n"), "("), " parent: [");
}

AnfGraph *
anf_ms_ensure_entry (Reader *reader)
{
  Span text = reader->rest, before;

  if (reader->module->entry == NULL)
    add_graph (reader,
               span_cut (&text, "subgraph @", &before) ? opening_name (text) : span_of (FRAGMENT));
  return reader->module->entry;
}

const char *
anf_ms_make_id (Reader *reader, const AnfGraph *graph, Span local)
{
  GString *id = g_string_truncate (reader->scratch, 0);

  if (graph != reader->module->entry)
    g_string_append_c (g_string_append (id, graph->name), ':');
  span_append (local, id);
  return anf_module_intern (reader->module, id->str);
}

void
anf_ms_close_graph (Reader *reader)
{
  anf_ms_link_forward_references (reader);
  g_hash_table_remove_all (reader->nodes);
  reader->graph = NULL;
  reader->section = SECTION_NONE;
}

static void
close_torn_graph (Reader *reader)
{
  if (reader->graph == NULL)
    return;
  anf_ms_warn_torn (reader, reader->number, "@%s is not closed", reader->graph->name);
  anf_ms_close_graph (reader);
}

static void
describe_graph (Reader *reader, AnfGraph *graph)
{
  Preamble *preamble = &reader->preamble;
  const AnfSource *source = anf_ms_source (reader, preamble->source, ANF_SOURCE_OWN);

  if (source != NULL)
    {
      graph->node->sources = g_ptr_array_new ();
      g_ptr_array_add (graph->node->sources, (gpointer) source);
    }

  /* The header says all that the entry's own list does, and more. */
  if (graph->attrs == NULL)
    graph->attrs = g_steal_pointer (&preamble->attrs);
  anf_attrs_free (preamble->attrs);
  *preamble = (Preamble){ 0 };
}

static void
open_graph (Reader *reader, Span name, Span parent)
{
  AnfModule *module = reader->module;
  AnfGraph *graph = *anf_ms_recall (reader->graphs, name);

  close_torn_graph (reader);
  if (graph == NULL || graph != module->entry || reader->entry_is_read)
    {
      /* A failure's file shows a graph for each time that it was being evaluated. */
      if (graph != NULL && graph != module->entry && !reader->is_failure
          && !reader->module->is_torn)
        anf_ms_warn_torn (reader, reader->number, "it repeats @%s", graph->name);
      graph = add_graph (reader, name);
    }
  reader->entry_is_read |= graph == module->entry;
  reader->graph = graph;
  reader->n_constants = 0;
  reader->section = SECTION_NONE;
  graph->line = reader->number;
  describe_graph (reader, graph);
  if (!span_is_empty (parent))
    {
      Reference reference = { REFERENCE_GRAPH, .user = graph->node,
                              .text = span_of (anf_ms_intern (reader, parent)) };

      g_array_append_val (reader->parents, reference);
    }
}

void
anf_ms_open_fragment (Reader *reader)
{
  anf_ms_close_graph (reader);
  anf_ms_warn_torn (reader, reader->number, "this node is outside any graph");
  open_graph (reader, span_of (FRAGMENT), (Span){ 0 });
}

/* "g parent: [subgraph @p](%para3_a) {" */
static gboolean
read_subgraph (Reader *reader, Span text)
{
  Span name = opening_name (text), parent = { 0 }, types = reader->preamble.parameter_types;

  text.start = name.end;
  if (span_skip (&text, " parent: [subgraph @") ? !span_cut (&text, "](", &parent)
                                                : !span_skip (&text, "("))
    return FALSE;
  if (!span_is_empty (text) && !span_chop (&text, ") {"))
    return FALSE;
  open_graph (reader, name, parent);
  if (text.end == reader->line.end)
    reader->section = SECTION_PARAMETERS;
  anf_ms_declare_parameters (reader, text, types);
  return TRUE;
}

/* "fg_2[fg_1](" */
static gboolean
read_funcgraph (Reader *reader, Span text)
{
  Span alias, parent = { 0 }, name = reader->preamble.name;

  if (!span_chop (&text, "("))
    return FALSE;
  alias = text;
  if (span_chop (&text, "]") && span_cut (&text, "[", &alias))
    parent = text;
  reader->is_funcgraph = TRUE;
  open_graph (reader, span_is_empty (name) ? alias : name, parent);
  *anf_ms_recall (reader->graph_aliases, alias) = (gpointer) reader->graph->name;
  reader->section = SECTION_PARAMETERS;
  return TRUE;
}

static void
begin_preamble (Reader *reader)
{
  close_torn_graph (reader);
  reader->preamble.line = reader->number;
}

static void
add_graph_attr (Reader *reader, Span name, Span value)
{
  AnfAttrs **attrs = &reader->preamble.attrs;

  if (reader->section == SECTION_ENTRY_ATTRS)
    attrs = &anf_ms_ensure_entry (reader)->attrs;
  else
    begin_preamble (reader);
  anf_ms_add_attr (reader, attrs, name, span_trim (value), "graph");
}

static gboolean
read_graph_attr (Reader *reader, Span value)
{
  Span name;

  if (!span_cut (&value, ":", &name))
    return FALSE;
  name = span_trim (name);
  if (span_is_empty (name) || span_find (name, " ") != NULL)
    return FALSE;
  if (reader->section != SECTION_ENTRY_ATTRS && reader->section != SECTION_GRAPH_ATTRS
      && !anf_span_is_among (name, "indirect switch_input switch_layer_input"))
    return FALSE;
  add_graph_attr (reader, name, value);
  return TRUE;
}

/* Takes "Key  : " off @text. */
static gboolean
skip_key (Span *text, const char *key)
{
  Span rest = *text;

  if (!span_skip (&rest, key))
    return FALSE;
  rest = span_trim (rest);
  if (!span_skip (&rest, ":"))
    return FALSE;
  *text = span_trim (rest);
  return TRUE;
}

/* These take a comment without its "# ". */
static gboolean
read_header_comment (Reader *reader, Span text)
{
  if (skip_key (&text, "IR entry") && span_skip (&text, "@"))
    {
      if (reader->module->entry == NULL)
        add_graph (reader, text)->line = reader->number;
      else
        anf_ms_warn_torn (reader, reader->number, "another file begins here");
      close_torn_graph (reader);
      return TRUE;
    }
  if (skip_key (&text, "Total subgraphs") || skip_key (&text, "Total subgraph"))
    return reader->declares_graphs = span_skip_number (&text, &reader->n_declared_graphs);
  if (skip_key (&text, "num of total function graphs"))
    {
      reader->has_trailer = TRUE;
      return span_skip_number (&text, &reader->n_declared_graphs);
    }
  if (skip_key (&text, "Attrs") || skip_key (&text, "attrs") || skip_key (&text, "flags"))
    {
      reader->section = SECTION_ENTRY_ATTRS;
      return TRUE;
    }
  return skip_key (&text, "Total params") || skip_key (&text, "Params") || skip_key (&text, "Order")
         || skip_key (&text, "order");
}

static gboolean
read_preamble_comment (Reader *reader, Span text)
{
  Preamble *preamble = &reader->preamble;
  Span before;

  if (span_skip (&text, "[No.") && span_cut (&text, "] ", &before))
    {
      begin_preamble (reader);
      preamble->name = span_before (text, " @ctx.addr=");
    }
  else if (reader->graph != NULL)
    return FALSE;
  else if (span_skip (&text, "In file "))
    preamble->source = text;
  else if (skip_key (&text, "SideEffect"))
    add_graph_attr (reader, span_of ("#side effect"), text);
  else /* what stands in for a source line: nothing, or the graph's label */
    return preamble->line > 0 && span_is_empty (preamble->source) && span_find (text, " ") == NULL;
  return TRUE;
}

static gboolean
read_single_line (Reader *reader, Span text)
{
  if (span_is_empty (text))
    {
      if (reader->graph == NULL)
        reader->section = SECTION_NONE;
      return TRUE;
    }
  if (span_skip (&text, "#"))
    return read_header_comment (reader, span_trim (text))
           || read_preamble_comment (reader, span_trim (text));
  if (span_skip (&text, "subgraph @"))
    return read_subgraph (reader, text);
  if (span_skip (&text, "funcgraph "))
    return read_funcgraph (reader, text);

  if (span_is (text, "subgraph attr:") || span_is (text, "subgraph flag:"))
    {
      begin_preamble (reader);
      reader->section = SECTION_GRAPH_ATTRS;
    }
  else if (span_starts (text, "subgraph instance:")
           || span_starts (text, "subgraph symbol engine:"))
    begin_preamble (reader);
  else if (span_is (text, "jit config {") && reader->graph == NULL)
    reader->section = SECTION_ENTRY_ATTRS;
  else if ((span_is (text, ") {") && reader->section == SECTION_PARAMETERS)
           || (span_is (text, "}") && reader->section == SECTION_ENTRY_ATTRS))
    reader->section = SECTION_NONE;
  else if (reader->graph == NULL)
    return span_is (text, "Node counting information:") || span_starts (text, "Total number of ")
           || read_graph_attr (reader, text);
  else if (span_is (text, "}"))
    {
      /* A closure that is dumped alone brings its parent's parameters, in an empty graph. */
      if (reader->graph->last == NULL ? reader->graph == reader->module->entry
                                      : anf_node_op (reader->graph->last) != &anf_op_return)
        anf_ms_warn_torn (reader, reader->number, "@%s has no Return", reader->graph->name);
      anf_ms_close_graph (reader);
    }
  else
    return anf_ms_is_value_node (text);
  return TRUE;
}

/* "#   3: g:x{[0]: Add, ...}" repeats a node, with debug names for its inputs. */
static gboolean
skip_order_entry (Reader *reader)
{
  Span text = reader->line;
  guint number, line = reader->number;

  if (!span_skip (&text, "#"))
    return FALSE;
  text = span_trim (text);
  if (!span_skip_number (&text, &number) || !span_skip (&text, ": "))
    return FALSE;
  if (!span_ends (anf_ms_take_line (reader, "}"), "}"))
    anf_ms_warn_torn (reader, line, "this line breaks off");
  return TRUE;
}

static gboolean
read_parameter_types (Reader *reader)
{
  Span text, count;

  if (!span_starts (reader->line, "# Parameters: "))
    return FALSE;
  begin_preamble (reader);
  text = anf_ms_take_line (reader, ")");
  if (span_cut (&text, ", (", &count) && span_chop (&text, ")"))
    reader->preamble.parameter_types = text;
  return TRUE;
}

/* How symbolic sizes are computed from each other. The nodes have the results. */
static gboolean
skip_symbol_engine (Reader *reader)
{
  if (!span_is (reader->line, "symbol engine details:"))
    return FALSE;
  while (!reader->at_end && !span_is (reader->line, "}")
         && !span_starts (reader->line, "subgraph "))
    anf_ms_next_line (reader);
  if (span_is (reader->line, "}"))
    anf_ms_next_line (reader);
  else
    anf_ms_warn_torn (reader, reader->number, "the symbol engine's details break off");
  return TRUE;
}

gboolean
anf_ms_read_outline (Reader *reader)
{
  if (skip_order_entry (reader) || read_parameter_types (reader) || skip_symbol_engine (reader))
    return TRUE;
  if (reader->section == SECTION_PARAMETERS && anf_ms_read_parameter (reader, reader->graph))
    return TRUE;
  if (span_starts (reader->line, "%para") && reader->graph == NULL && !reader->entry_is_read)
    return anf_ms_read_parameter (reader, anf_ms_ensure_entry (reader));
  if (!read_single_line (reader, reader->line))
    return FALSE;
  anf_ms_next_line (reader);
  return TRUE;
}
