/* Linking the inputs that name graphs, parameters and free variables. */
#include "dump/mindspore/reader.h"
#include "ir/foreign.h"
#include "ir/op.h"

/* For what the file names but lacks. A failure's file is known to leave graphs out. */
static void
link_to_literal (Reader *reader, const Reference *reference, const char *literal)
{
  AnfNode *user = reference->user, *value;
  char id[32];

  if (reference->kind == REFERENCE_NUMBERED || !(reader->is_failure || reader->module->is_torn))
    anf_module_warn (reader->module, user->line, "%s is not defined in the file", literal);
  if (reference->kind == REFERENCE_GRAPH && reference->input == 0)
    value = anf_module_primitive (reader->module,
                                  anf_op_opaque_of_kind (literal, ANF_FAMILY_CONTROL, 0));
  else
    {
      g_snprintf (id, sizeof id, "c%u.%u", user->line, reference->input);
      value = anf_graph_add_constant (user->graph,
                                      anf_ms_make_id (reader, user->graph, span_of (id)), NULL);
      value->line = user->line;
      value->type = anf_type_ref (reference->type);
      anf_node_ensure_foreign (value)->literal = anf_module_intern (reader->module, literal);
      anf_node_move_before (value, user);
    }
  anf_node_set_input (user, reference->input, value);
}

void
anf_ms_link_forward_references (Reader *reader)
{
  for (guint i = 0; i < reader->forward_references->len; i++)
    {
      const Reference *reference = &g_array_index (reader->forward_references, Reference, i);
      Span digits = { reference->text.start + 1, reference->text.end };
      AnfNode *value;
      guint number;

      span_skip_number (&digits, &number);
      value = g_hash_table_lookup (reader->nodes, GUINT_TO_POINTER (number));
      if (value != NULL)
        anf_node_set_input (reference->user, reference->input, value);
      else
        link_to_literal (reader, reference, anf_ms_intern (reader, reference->text));
    }
  g_array_set_size (reader->forward_references, 0);
}

static Span
graph_name (Reader *reader, Span text)
{
  const char *name = *anf_ms_recall (reader->graph_aliases, text);

  return name != NULL ? span_of (name) : text;
}

static AnfGraph *
find_graph (Reader *reader, Span text)
{
  Span name = graph_name (reader, text);
  AnfGraph *graph = *anf_ms_recall (reader->graphs, name);

  /* The alias of a repeated graph has the name that we gave it. */
  return graph != NULL || name.start == text.start
             ? graph
             : anf_module_find_graph (reader->module, name.start);
}

static void
link_graph (Reader *reader, const Reference *reference)
{
  AnfGraph *graph = find_graph (reader, reference->text);
  g_autofree char *literal = NULL;

  if (graph != NULL)
    {
      anf_node_set_input (reference->user, reference->input, graph->node);
      return;
    }
  literal = g_strconcat ("@", anf_ms_intern (reader, graph_name (reader, reference->text)), NULL);
  link_to_literal (reader, reference, literal);
}

/* "g", "@@g" or "@FuncUnion(@a, Partial(@b))". Targets may be ops too. */
static void
link_targets (Reader *reader, const Reference *reference, GHashTable *last_callers)
{
  for (Span rest = reference->text; !span_is_empty (rest); rest.start += rest.start < rest.end)
    {
      Span name = rest;
      AnfGraph *graph;

      while (rest.start < rest.end && strchr ("(), ", *rest.start) == NULL)
        rest.start++;
      name.end = rest.start;
      while (span_skip (&name, "@"))
        continue;
      graph = span_starts (rest, "(") ? NULL : find_graph (reader, name);
      if (graph != NULL && g_hash_table_lookup (last_callers, graph) != reference->user)
        {
          g_hash_table_insert (last_callers, graph, reference->user);
          anf_node_add_callee (reference->user, graph);
        }
    }
}

/* A failure's file repeats the nodes of a graph in those nested in it, parameters and all. */
static void
find_parameter (Namesakes *namesakes, const Reference *reference, AnfGraph *graph, const char *name,
                GPtrArray *found)
{
  for (guint depth = 0; graph != NULL && found->len == 0 && depth < ANF_MAX_NESTING; depth++)
    {
      anf_ms_namesakes_find (namesakes, reference, graph, ANF_NODE_PARAMETER, name, found);
      graph = span_starts (reference->text, "%") ? graph->parent : NULL;
    }
}

/* "%para3_x", "$(@g:para3_x)", "$(@g:x)", or just "x" for a parameter that is called. */
static void
find_named (Reader *reader, Namesakes *namesakes, const Reference *reference, GPtrArray *found)
{
  Span text = reference->text, owner, name;
  AnfGraph *graph = reference->user->graph;
  gboolean is_free =
      span_skip (&text, "$(") && span_chop (&text, ")") && span_cut (&text, ":", &owner);
  guint number;

  if (is_free)
    {
      span_skip (&owner, "@");
      graph = find_graph (reader, owner);
    }
  else
    span_skip (&text, "%");
  if (graph == NULL)
    return;

  name = text;
  if (anf_ms_skip_parameter_number (&name, &number))
    {
      AnfNode *parameter = g_hash_table_lookup (reader->parameters, GUINT_TO_POINTER (number));

      if (parameter != NULL && (!is_free || parameter->graph == graph))
        g_ptr_array_add (found, parameter);
      else
        find_parameter (namesakes, reference, graph, anf_ms_intern (reader, name), found);
      if (found->len == 1)
        anf_ms_complete_parameter (reader, found->pdata[0], text, reference->type);
    }
  if (found->len > 0)
    return;
  if (is_free)
    anf_ms_namesakes_find (namesakes, reference, graph, ANF_NODE_CNODE,
                           anf_ms_intern (reader, text), found);
  if (reference->input == 0)
    anf_ms_namesakes_find (namesakes, reference, graph, ANF_NODE_PARAMETER,
                           anf_ms_intern (reader, text), found);
}

static void
link_named (Reader *reader, Namesakes *namesakes, const Reference *reference, GPtrArray *found)
{
  g_ptr_array_set_size (found, 0);
  find_named (reader, namesakes, reference, found);
  if (found->len == 0)
    link_to_literal (reader, reference, anf_ms_intern (reader, reference->text));
  else
    anf_node_set_input (reference->user, reference->input, found->pdata[0]);
  if (found->len > 1)
    anf_node_add_ambiguity (reference->user, reference->input,
                            g_ptr_array_copy (found, NULL, NULL));
}

/* Only a damaged file has graphs that are nested in themselves. */
static void
break_parent_cycles (AnfModule *module)
{
  g_autoptr (GHashTable) reached_from = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < module->graphs->len; i++)
    {
      AnfGraph *start = anf_module_graph (module, i);

      for (AnfGraph *graph = start; graph != NULL && !g_hash_table_contains (reached_from, graph);
           graph = graph->parent)
        {
          g_hash_table_insert (reached_from, graph, start);
          if (g_hash_table_lookup (reached_from, graph->parent) == start)
            {
              anf_module_warn (module, graph->line,
                               "@%s is nested in itself; its parent is ignored", graph->name);
              graph->parent = NULL;
            }
        }
    }
}

void
anf_ms_link (Reader *reader)
{
  const Reference *references = (Reference *) (gpointer) reader->references->data;
  g_autoptr (GHashTable) last_callers = g_hash_table_new (NULL, NULL);
  g_autoptr (Namesakes) namesakes = anf_ms_namesakes_new (reader->module);
  g_autoptr (GPtrArray) found = g_ptr_array_new ();

  for (guint i = 0; i < reader->parents->len; i++)
    {
      const Reference *reference = &g_array_index (reader->parents, Reference, i);

      reference->user->target->parent = find_graph (reader, reference->text);
    }
  break_parent_cycles (reader->module);

  /* Who uses which graph helps to tell free variables apart. */
  for (guint i = 0; i < reader->references->len; i++)
    if (references[i].kind == REFERENCE_GRAPH)
      link_graph (reader, &references[i]);
    else if (references[i].kind == REFERENCE_TARGETS)
      link_targets (reader, &references[i], last_callers);
  for (guint i = 0; i < reader->references->len; i++)
    if (references[i].kind == REFERENCE_NAMED)
      link_named (reader, namesakes, &references[i], found);
}
