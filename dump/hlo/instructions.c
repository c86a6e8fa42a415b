/* Instructions, which become nodes: "[ROOT] name = shape opcode(operands), key=value". */
#include "dump/hlo/reader.h"

/* Sets of attributes are sorted arrays, so their size must be bounded. */
#define MOST_ATTRS 256

/* Each step of "%tuple#0#1" makes a node with a longer name. */
#define DEEPEST_ITEM 32

typedef struct
{
  guint line;
  gboolean is_root;
  AnfEntry *name;
  Span shape;
  Span opcode;
  Span literal;
  guint number; /* of a parameter */
  Span metadata;

  /* Its parts of the reader's stacks. */
  guint first_operand;
  guint first_callee;
  gsize first_attr;
} Instruction;

static void add_node (Reader *reader, Computation *computation, const Instruction *instruction);

static gboolean
is_defined (const AnfEntry *name, const Computation *computation)
{
  return name->value != NULL && ((AnfNode *) name->value)->graph == computation->graph;
}

/* Recent versions leave out a get-tuple-element, and write "%tuple#0" where it is read. */
static void
add_item (Reader *reader, Computation *computation, AnfEntry *name, AnfEntry *tuple, guint index)
{
  const AnfType *type = ((AnfNode *) tuple->value)->type;
  Instruction instruction = {
    .line = reader->line,
    .name = name,
    .shape = anf_hlo_item_shape (reader, type, index),
    .opcode = span_of ("get-tuple-element"),
    .first_operand = reader->input_names->len,
    .first_callee = reader->input_names->len + 1,
    .first_attr = reader->attr_text->len,
  };

  if (type != NULL && span_is_empty (instruction.shape))
    anf_module_warn (reader->module, reader->line, "%%%s has no item %u", tuple->text, index);
  g_ptr_array_add (reader->input_names, tuple);
  g_string_append_printf (reader->attr_text, ",index=%u\n", index);
  add_node (reader, computation, &instruction);
  g_ptr_array_set_size (reader->input_names, instruction.first_operand);
  g_string_truncate (reader->attr_text, instruction.first_attr);
}

static gboolean
read_operand (Reader *reader, Computation *computation)
{
  Span *rest = &reader->rest, name = anf_hlo_take_word (rest);
  AnfEntry *entry;

  if (span_is_empty (name))
    return FALSE;
  entry = enter_span (reader->nodes, name);
  for (guint depth = 0, index; span_skip (rest, "#"); depth++)
    {
      AnfEntry *tuple = entry;

      if (depth == DEEPEST_ITEM || !span_skip_number (rest, &index))
        return FALSE;
      entry = enter_span (reader->nodes, (Span){ name.start, rest->start });
      if (is_defined (tuple, computation) && !is_defined (entry, computation))
        add_item (reader, computation, entry, tuple, index);
    }
  g_ptr_array_add (reader->input_names, entry);
  return TRUE;
}

static gboolean
read_operands (Reader *reader, Computation *computation)
{
  Span *rest = &reader->rest;

  if (skip_symbol (rest, ')'))
    return TRUE;
  do
    {
      skip_space (rest);
      if (!span_is_empty (anf_hlo_take_shape (rest)))
        skip_space (rest);
      if (!read_operand (reader, computation))
        return FALSE;
    }
  while (skip_symbol (rest, ','));
  return skip_symbol (rest, ')');
}

static gboolean
read_parentheses (Reader *reader, Computation *computation, Instruction *instruction)
{
  Span *rest = &reader->rest;

  if (!skip_symbol (rest, '('))
    return FALSE;
  if (span_is (instruction->opcode, "parameter"))
    {
      skip_space (rest);
      return span_skip_number (rest, &instruction->number) && skip_symbol (rest, ')');
    }
  if (!span_is (instruction->opcode, "constant"))
    return read_operands (reader, computation);
  instruction->literal.start = rest->start--;
  if (!anf_hlo_skip_group (rest) || rest->start[-1] != ')')
    return FALSE;
  instruction->literal.end = rest->start - 1;
  return TRUE;
}

static gboolean
names_computations (Span key)
{
  switch (span_first (key))
    {
    case 'b':
      return span_is (key, "body") || span_is (key, "branch_computations");
    case 'c':
      return span_is (key, "calls") || span_is (key, "condition")
             || span_is (key, "called_computations");
    case 'f':
      return span_is (key, "false_computation");
    case 's':
      return span_is (key, "select") || span_is (key, "scatter");
    case 't':
      return span_is (key, "to_apply") || span_is (key, "true_computation");
    default:
      return FALSE;
    }
}

/* A computation's name, or else its whole text. */
static gboolean
read_callee (Reader *reader, const Computation *computation)
{
  const AnfGraph *nested = anf_hlo_read_computation (reader, computation);
  AnfEntry *entry;
  Span name;

  if (nested == NULL)
    skip_space (&reader->rest);
  name = nested != NULL ? span_of (nested->name) : anf_hlo_take_word (&reader->rest);
  if (span_is_empty (name))
    return FALSE;
  entry = enter_span (reader->graphs, name);
  if (nested != NULL)
    entry->value = nested->node;
  g_ptr_array_add (reader->input_names, entry);
  return TRUE;
}

static gboolean
read_callees (Reader *reader, const Computation *computation)
{
  const char *counted = reader->counted;

  if (read_callee (reader, computation))
    return TRUE;
  if (reader->counted != counted || !skip_symbol (&reader->rest, '{'))
    return FALSE;
  if (skip_symbol (&reader->rest, '}'))
    return TRUE;
  do
    if (!read_callee (reader, computation))
      return FALSE;
  while (skip_symbol (&reader->rest, ','));
  return skip_symbol (&reader->rest, '}');
}

/* XLA prints a pair of computations in one order, and people write it in either. */
static void
order_callees (Reader *reader, const Instruction *instruction, Span last_key)
{
  gpointer *callees = reader->input_names->pdata + instruction->first_callee, second;

  if (reader->input_names->len != instruction->first_callee + 2
      || !anf_span_is_among (last_key, "condition select true_computation"))
    return;
  second = callees[0];
  callees[0] = callees[1];
  callees[1] = second;
}

static gboolean
read_attrs (Reader *reader, const Computation *computation, Instruction *instruction)
{
  guint count = 0;

  for (Span key, value; count < MOST_ATTRS && anf_hlo_take_key (&reader->rest, &key); count++)
    if (names_computations (key))
      {
        if (!read_callees (reader, computation))
          return FALSE;
        order_callees (reader, instruction, key);
      }
    else if (!anf_hlo_take_value (&reader->rest, &value))
      return FALSE;
    else if (span_is (key, "metadata"))
      instruction->metadata = value;
    else
      {
        span_append ((Span){ key.start, value.end }, g_string_append_c (reader->attr_text, ','));
        g_string_append_c (reader->attr_text, '\n');
      }
  return TRUE;
}

/* At the end of the file it may have been cut anywhere, as in "index=1" for "index=12". */
static gboolean
is_at_end_of_instruction (Span rest)
{
  const char *start = rest.start;

  if (span_starts (rest, "\n"))
    return TRUE;
  skip_space (&rest);
  return memchr (start, '\n', rest.start - start) != NULL || span_starts (rest, "}")
         || (rest.start > start && anf_hlo_starts_instruction (rest));
}

static gboolean
read_text (Reader *reader, Computation *computation, Instruction *instruction)
{
  Span *rest = &reader->rest;

  instruction->is_root = anf_hlo_skip_keyword (rest, "ROOT");
  instruction->name = enter_span (reader->nodes, anf_hlo_take_word (rest));
  skip_symbol (rest, '=');
  skip_space (rest);
  instruction->shape = anf_hlo_take_shape (rest);
  skip_space (rest);
  instruction->opcode = anf_hlo_take_word (rest);
  if (span_is_empty (instruction->opcode) || !read_parentheses (reader, computation, instruction))
    return FALSE;
  instruction->first_callee = reader->input_names->len;
  return read_attrs (reader, computation, instruction) && is_at_end_of_instruction (*rest);
}

/* XLA keeps names unique in a module, but people need only do so in a computation. */
static const char *
choose_id (Reader *reader, const Computation *computation, const Instruction *instruction)
{
  AnfNode *namesake = instruction->name->value;
  const char *name = instruction->name->text;

  if (namesake == NULL)
    return name;
  g_string_printf (reader->scratch, "%s:%s", computation->graph->name, name);
  if (namesake->graph == computation->graph)
    {
      anf_module_warn (reader->module, instruction->line, "%%%s is defined again, after line %u",
                       name, namesake->line);
      g_string_append_printf (reader->scratch, ":%u", reader->module->n_indexes);
    }
  else if (computation->shadowed != NULL)
    g_hash_table_insert (computation->shadowed, instruction->name, namesake);
  return anf_module_intern (reader->module, reader->scratch->str);
}

static AnfNode *
add_constant (Reader *reader, AnfGraph *graph, const char *id, Span literal)
{
  AnfNode *node = anf_graph_add_constant (graph, id, NULL);

  /* Old versions repeat an array's shape. */
  if (span_first (literal) != '(')
    anf_hlo_take_shape (&literal);
  anf_hlo_append_plain (literal, g_string_truncate (reader->scratch, 0));
  anf_node_ensure_foreign (node)->literal =
      anf_module_intern (reader->module, reader->scratch->str);
  return node;
}

static AnfNode *
add_cnode (Reader *reader, AnfGraph *graph, const char *id, const Instruction *instruction,
           const AnfAttrs *attrs)
{
  AnfEntry **names = (AnfEntry **) reader->input_names->pdata + instruction->first_operand;
  guint n_operands = instruction->first_callee - instruction->first_operand;
  guint n_args = reader->input_names->len - instruction->first_operand;
  AnfNode *few[8], *applied, *node;
  g_autofree AnfNode **many = n_args > G_N_ELEMENTS (few) ? g_new (AnfNode *, n_args) : NULL;
  AnfNode **args = many != NULL ? many : few;

  if (span_is (instruction->opcode, "call") && n_args == n_operands + 1
      && names[n_operands]->value != NULL)
    applied = names[--n_args]->value;
  else
    applied = anf_hlo_primitive (reader, instruction->opcode, attrs);
  for (guint i = 0; i < n_args; i++)
    {
      args[i] = names[i]->value;
      if (i < n_operands && args[i] != NULL && args[i]->graph != graph)
        args[i] = NULL;
    }
  node = anf_graph_add_cnode (graph, id, applied, n_args, args);
  for (guint i = 0; i < n_args; i++)
    if (args[i] == NULL)
      g_array_append_vals (i < n_operands ? reader->unknown_operands : reader->unknown_callees,
                           &(Reference){ node, i + 1, names[i] }, 1);
  return node;
}

static void
add_node (Reader *reader, Computation *computation, const Instruction *instruction)
{
  const GString *text = reader->attr_text;
  AnfAttrs *attrs =
      anf_hlo_attrs (reader, (Span){ text->str + instruction->first_attr, text->str + text->len });
  const char *id = choose_id (reader, computation, instruction);
  AnfNode *node;

  if (span_is (instruction->opcode, "parameter"))
    {
      node = anf_graph_add_parameter (computation->graph, id);
      node->position = instruction->number;
    }
  else if (span_is (instruction->opcode, "constant"))
    node = add_constant (reader, computation->graph, id, instruction->literal);
  else
    node = add_cnode (reader, computation->graph, id, instruction, attrs);
  node->name = instruction->name->text;
  node->line = instruction->line;
  node->attrs = attrs;
  if (!span_is_empty (instruction->shape))
    node->type = anf_hlo_type (reader, instruction->shape);
  if (!span_is_empty (instruction->metadata))
    anf_hlo_set_metadata (reader, node, instruction->metadata);

  if (instruction->is_root && computation->root != NULL)
    anf_module_warn (reader->module, node->line, "%%%s is a second ROOT, after %%%s", node->name,
                     computation->root->name);
  if (instruction->is_root)
    computation->root = node;
  instruction->name->value = computation->latest = node;
}

gboolean
anf_hlo_read_instruction (Reader *reader, Computation *computation)
{
  Instruction instruction = {
    .line = reader->line,
    .first_operand = reader->input_names->len,
    .first_attr = reader->attr_text->len,
  };
  gboolean is_understood = read_text (reader, computation, &instruction);

  if (is_understood)
    add_node (reader, computation, &instruction);
  g_ptr_array_set_size (reader->input_names, instruction.first_operand);
  g_string_truncate (reader->attr_text, instruction.first_attr);
  return is_understood;
}
