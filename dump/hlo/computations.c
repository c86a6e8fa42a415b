/* Computations, which become graphs. */
#include "core/file.h"
#include "dump/damage.h"
#include "dump/hlo/reader.h"
#include "ir/op.h"

/* Of computations that are written within an instruction. This bounds the recursion. */
#define DEEPEST_NESTING 64

gboolean
anf_hlo_take_heading (Span *text, Span *name, gboolean *is_entry)
{
  Span line = *text, rest;

  *is_entry = anf_hlo_skip_keyword (&line, "ENTRY");
  *name = anf_hlo_take_word (&line);
  if (g_ascii_isdigit (span_first (*name))) /* a table's row */
    return FALSE;
  rest = line;
  if (skip_symbol (&line, '('))
    {
      /* The parameters and the root tell the signature again. */
      line = span_before ((Span){ line.start - 1, line.end }, "\n");
      if (!anf_hlo_skip_group (&line) || !skip_symbol (&line, '-') || !span_skip (&line, ">"))
        return FALSE;
      skip_space (&line);
      if (span_is_empty (anf_hlo_take_shape (&line)))
        return FALSE;
      rest.start = line.start;
    }
  if (!skip_symbol (&rest, '{'))
    return FALSE;
  *text = rest;
  return TRUE;
}

static gboolean
starts_computation (Span text)
{
  gboolean is_entry;
  Span name;

  return anf_hlo_take_heading (&text, &name, &is_entry) && !span_is_empty (name);
}

static void
link_operands (Reader *reader, const Computation *computation)
{
  for (guint i = computation->first_operand; i < reader->unknown_operands->len; i++)
    {
      const Reference *operand = &g_array_index (reader->unknown_operands, Reference, i);
      AnfNode *value = operand->name->value;

      if (value != NULL && value->graph == computation->graph)
        anf_node_set_input (operand->user, operand->input, value);
      else
        anf_module_warn (reader->module, operand->user->line,
                         "%%%s reads %%%s, which its computation does not define",
                         operand->user->name, operand->name->text);
    }
  g_array_set_size (reader->unknown_operands, computation->first_operand);
}

static int
compare_positions (gconstpointer a, gconstpointer b)
{
  const AnfNode *first = *(AnfNode *const *) a, *second = *(AnfNode *const *) b;

  return (first->position > second->position) - (first->position < second->position);
}

/* Until now, their positions are the numbers that the text gave them. */
static void
sort_parameters (AnfGraph *graph, gboolean is_whole)
{
  gboolean should_warn = is_whole;

  g_ptr_array_sort (graph->parameters, compare_positions);
  for (guint i = 0; i < graph->parameters->len; i++)
    {
      AnfNode *parameter = anf_graph_parameter (graph, i);

      if (parameter->position != i && should_warn)
        anf_module_warn (graph->module, parameter->line,
                         "%%%s is parameter %u, where number %u is due", parameter->name,
                         parameter->position, i);
      should_warn &= parameter->position == i;
      parameter->position = i;
    }
}

static void
add_return (Reader *reader, AnfGraph *graph, AnfNode *root)
{
  GString *id = g_string_append (g_string_assign (reader->scratch, graph->name), ":return");
  AnfNode *node =
      anf_graph_add_cnode (graph, anf_module_intern (reader->module, id->str),
                           anf_module_primitive (reader->module, &anf_op_return), 1, &root);

  node->type = anf_type_ref (root->type);
  node->line = root->line;
}

static void
unshadow (gpointer entry, gpointer node, gpointer data)
{
  ((AnfEntry *) entry)->value = node;
}

static void
release_text (Reader *reader)
{
  if (reader->counted - reader->unreleased <= ANF_FILE_RELEASE_BYTES)
    return;
  anf_file_release (reader->unreleased, reader->counted);
  reader->unreleased = reader->counted;
}

/* Returns whether it got to the closing brace. */
static gboolean
read_body (Reader *reader, Computation *computation)
{
  g_autofree char *sign = NULL;
  gboolean is_lost = FALSE;

  while (anf_hlo_begin_statement (reader), !span_is_empty (reader->rest))
    {
      /* An outer instruction still points into the text. */
      if (computation->depth == 0)
        release_text (reader);

      /* After a damaged line, an indented brace may be the rest of a value. */
      if ((!is_lost || computation->depth > 0 || reader->rest.start[-1] == '\n')
          && span_skip (&reader->rest, "}"))
        return TRUE;
      if (anf_hlo_starts_instruction (reader->rest))
        is_lost = !anf_hlo_read_instruction (reader, computation);
      else if (starts_computation (reader->rest))
        break;
      else
        is_lost = TRUE;
      if (is_lost)
        anf_hlo_reject_line (reader);
    }
  sign = g_strdup_printf (span_is_empty (reader->rest) ? "it ends inside %%%s"
                                                       : "%%%s has no closing brace",
                          computation->graph->name);
  anf_damage_report_torn (reader->module, reader->line, sign);
  return FALSE;
}

static AnfGraph *
add_graph (Reader *reader, Span name, gboolean is_entry, gboolean is_nested)
{
  AnfEntry *entry = enter_span (reader->graphs, span_is_empty (name) ? span_of ("nested") : name);
  AnfGraph *graph = anf_module_add_graph (reader->module, entry->text);

  graph->line = reader->line;
  if (entry->value != NULL && !is_nested)
    anf_module_warn (reader->module, graph->line, "%%%s is defined again, and is read as %%%s",
                     entry->text, graph->name);
  entry->value = graph->node;
  if (is_entry && reader->has_entry)
    anf_module_warn (reader->module, graph->line, "%%%s is a second ENTRY, after %%%s", graph->name,
                     reader->module->entry->name);
  else if (is_entry)
    reader->module->entry = graph;
  reader->has_entry |= is_entry;
  return graph;
}

AnfGraph *
anf_hlo_read_computation (Reader *reader, const Computation *outer)
{
  Computation computation = {
    .depth = outer != NULL ? outer->depth + 1 : 0,
    .first_operand = reader->unknown_operands->len,
  };
  g_autoptr (GHashTable) shadowed = NULL;
  gboolean is_entry, is_whole;
  Span body = reader->rest, name, first;

  skip_space (&body);
  if (computation.depth > DEEPEST_NESTING || !anf_hlo_take_heading (&body, &name, &is_entry))
    return NULL;
  first = body;
  skip_space (&first);
  if (span_is_empty (name) && !anf_hlo_starts_instruction (first))
    return NULL;
  anf_hlo_begin_statement (reader);
  reader->rest = body;
  computation.graph = add_graph (reader, name, is_entry, outer != NULL);
  if (outer != NULL)
    computation.shadowed = shadowed = g_hash_table_new (NULL, NULL);

  is_whole = read_body (reader, &computation);
  link_operands (reader, &computation);
  sort_parameters (computation.graph, is_whole);
  if (computation.root != NULL || (is_whole && computation.latest != NULL))
    add_return (reader, computation.graph,
                computation.root != NULL ? computation.root : computation.latest);
  else if (is_whole)
    anf_module_warn (reader->module, reader->line, "%%%s has no instructions",
                     computation.graph->name);
  if (outer != NULL)
    g_hash_table_foreach (shadowed, unshadow, NULL);
  else if (is_whole)
    anf_hlo_read_attrs (reader, &computation.graph->attrs);
  return computation.graph;
}
