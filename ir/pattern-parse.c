#include "core/error.h"
#include "core/text.h"
#include "ir/pattern-terms.h"

#define MOST_DEPTH 64

typedef struct
{
  AnfPattern *pattern;
  const char *text;
  const char *at;
  guint depth;
  guint n_ops;
  GError **error;
} Parser;

static AnfPatternTerm *parse_alternatives (Parser *parser);

static gboolean
fail (Parser *parser, const char *cause)
{
  guint column = 1;

  for (const char *byte = parser->text; byte < parser->at; byte++)
    column += (*byte & 0xc0) != 0x80;
  return anf_fail (parser->error, ANF_ERROR_INVALID, "column %u of the pattern: %s\n  %s\n  %*s",
                   column, cause, parser->text, (int) column, "^");
}

static char
peek (Parser *parser)
{
  while (g_ascii_isspace (*parser->at))
    parser->at++;
  return *parser->at;
}

static gboolean
skip (Parser *parser, const char *token)
{
  if (peek (parser) != *token || !g_str_has_prefix (parser->at, token))
    return FALSE;
  parser->at += strlen (token);
  return TRUE;
}

static gboolean
skip_word (Parser *parser, const char *word)
{
  return peek (parser) == *word && g_str_has_prefix (parser->at, word)
         && !anf_text_is_word_byte (parser->at[strlen (word)]) && skip (parser, word);
}

static gboolean
expect (Parser *parser, const char *token, const char *cause)
{
  return skip (parser, token) || fail (parser, cause);
}

/* A word, or any text in double quotes. */
static gboolean
parse_name (Parser *parser, const char *cause, const char **name)
{
  gboolean is_quoted = peek (parser) == '"';
  const char *start = parser->at + is_quoted, *end = start;

  while (is_quoted ? *end != '"' && *end != '\0' : anf_text_is_word_byte (*end))
    end++;
  if (is_quoted ? *end == '\0' : end == start)
    return fail (parser, is_quoted ? "this string has no closing quote" : cause);
  *name = g_string_chunk_insert_len (parser->pattern->strings, start, end - start);
  parser->at = end + is_quoted;
  return TRUE;
}

static gboolean
skip_number (Parser *parser, double *number)
{
  char *end;

  peek (parser);
  *number = g_ascii_strtod (parser->at, &end);
  if (end == parser->at || anf_text_is_word_byte (*end))
    return FALSE;
  parser->at = end;
  return TRUE;
}

static gboolean
skip_integer (Parser *parser, gint64 *integer)
{
  char *end;

  peek (parser);
  *integer = g_ascii_strtoll (parser->at, &end, 10);
  if (end == parser->at || anf_text_is_word_byte (*end))
    return FALSE;
  parser->at = end;
  return TRUE;
}

static gboolean
parse_integers (Parser *parser, AnfPatternTerm *term, const char *name)
{
  g_autoptr (GArray) list = g_array_new (FALSE, FALSE, sizeof (gint64));

  for (gint64 integer; !skip (parser, "]"); g_array_append_val (list, integer))
    {
      if (list->len > 0 && !expect (parser, ",", "expected ',' or ']'"))
        return FALSE;
      if (!skip_integer (parser, &integer))
        return fail (parser, "expected an integer");
    }
  anf_attrs_set_integers (&term->attrs, name, list->len, (gint64 *) list->data);
  return TRUE;
}

static gboolean
parse_attr (Parser *parser, AnfPatternTerm *term)
{
  const char *name, *string;
  gint64 integer;
  double real;

  if (!parse_name (parser, "expected an attribute's name", &name)
      || !expect (parser, ":", "expected ':' and the attribute's value"))
    return FALSE;
  if (skip (parser, "["))
    return parse_integers (parser, term, name);
  if (skip_integer (parser, &integer))
    anf_attrs_set_integer (&term->attrs, name, integer);
  else if (skip_number (parser, &real))
    anf_attrs_set_real (&term->attrs, name, real);
  else if (parse_name (parser, "expected a number, a string or a list of integers", &string))
    anf_attrs_set_string (&term->attrs, name, string);
  else
    return FALSE;
  return TRUE;
}

static gboolean
parse_attrs (Parser *parser, AnfPatternTerm *term)
{
  do
    if (!parse_attr (parser, term))
      return FALSE;
  while (skip (parser, ","));
  return expect (parser, "}", "expected ',' or '}'");
}

static gboolean
parse_dims (Parser *parser, AnfTensorType *type)
{
  for (; !skip (parser, "]"); type->rank++)
    {
      gint64 dim = ANF_DIM_UNKNOWN;

      if (type->rank > 0 && !expect (parser, ",", "expected ',' or ']'"))
        return FALSE;
      if (type->rank == ANF_MAX_RANK)
        return fail (parser, "no tensor has this many dimensions");
      if (!skip_word (parser, "_") && (peek (parser) == '-' || !skip_integer (parser, &dim)))
        return fail (parser, "expected a size, or _ for any");
      type->dims[type->rank] = dim;
    }
  return TRUE;
}

static gboolean
parse_type (Parser *parser, AnfPatternTerm *term)
{
  static const char cause[] = "expected a type, such as f32, [_,3] or i64[]";

  if (peek (parser) != '[')
    {
      const char *start = parser->at, *name = NULL;

      if (!parse_name (parser, cause, &name))
        return FALSE;
      term->type.dtype = anf_dtype_from_name (name);
      if (term->type.dtype == ANF_DTYPE_NONE)
        {
          parser->at = start;
          return fail (parser, cause);
        }
    }
  term->tests_shape = skip (parser, "[");
  return !term->tests_shape || parse_dims (parser, &term->type);
}

static gboolean
parse_args (Parser *parser, AnfPatternTerm *term)
{
  for (AnfPatternTerm **link = &term->child; !skip (parser, ")"); link = &(*link)->sibling)
    {
      if (term->child != NULL && !expect (parser, ",", "expected ',' or ')'"))
        return FALSE;
      if (skip (parser, "..."))
        return expect (parser, ")", "expected ')', as ... stands for the last arguments");
      *link = parse_alternatives (parser);
      if (*link == NULL)
        return FALSE;
    }
  term->lists_all_args = TRUE;
  return TRUE;
}

static gboolean
parse_applied (Parser *parser, AnfPatternTerm *term)
{
  for (AnfOpFamily family = 0; family <= ANF_FAMILY_CONTROL; family++)
    if (skip_word (parser, anf_op_family_name (family)))
      {
        term->kind = ANF_TERM_FAMILY;
        term->which = family;
        return TRUE;
      }
  term->kind = skip (parser, "@") ? ANF_TERM_CALL : ANF_TERM_OP;
  if (!parse_name (parser, "expected an op, a number, ?name or _", &term->name))
    return FALSE;
  if (term->kind == ANF_TERM_OP)
    parser->pattern->ops[parser->n_ops++] = term->name;
  return TRUE;
}

static gboolean
parse_cnode (Parser *parser, AnfPatternTerm *term)
{
  if (!skip_word (parser, "_"))
    {
      if (!parse_applied (parser, term))
        return FALSE;
    }
  else if (peek (parser) != '\0' && strchr ("!({", *parser->at) != NULL)
    term->kind = ANF_TERM_ANY_OP;
  term->is_private = skip (parser, "!");
  return (!skip (parser, "(") || parse_args (parser, term))
         && (!skip (parser, "{") || parse_attrs (parser, term));
}

static gboolean
parse_variable (Parser *parser, AnfPatternTerm *term)
{
  const char **variables = parser->pattern->variables, *name;

  term->kind = ANF_TERM_VARIABLE;
  if (!parse_name (parser, "expected a name after the ?", &name))
    return FALSE;
  while (variables[term->which] != NULL && !g_str_equal (variables[term->which], name))
    term->which++;
  if (term->which == ANF_PATTERN_MAX_VARIABLES)
    return fail (parser, "there are over " G_STRINGIFY (ANF_PATTERN_MAX_VARIABLES) " variables");
  variables[term->which] = name;
  return TRUE;
}

static gboolean
skip_kind (Parser *parser, AnfPatternTerm *term)
{
  static const char *const words[] = {
    [ANF_NODE_PARAMETER] = "param", [ANF_NODE_CONSTANT] = "const", [ANF_NODE_NONE] = "none"
  };

  for (guint kind = 0; kind < G_N_ELEMENTS (words); kind++)
    if (words[kind] != NULL && skip_word (parser, words[kind]))
      {
        term->which = kind;
        return TRUE;
      }
  return FALSE;
}

static AnfPatternTerm *
new_term (Parser *parser)
{
  if (parser->pattern->n_terms < ANF_PATTERN_MAX_TERMS)
    return &parser->pattern->terms[parser->pattern->n_terms++];
  fail (parser, "there are over " G_STRINGIFY (ANF_PATTERN_MAX_TERMS) " terms");
  return NULL;
}

static AnfPatternTerm *parse_term (Parser *parser);

static gboolean
parse_untyped (Parser *parser, AnfPatternTerm *term)
{
  if (skip (parser, "?"))
    return parse_variable (parser, term)
           && (!skip (parser, "=") || (term->child = parse_term (parser)) != NULL);
  if (skip (parser, "("))
    {
      term->kind = ANF_TERM_EITHER;
      term->child = parse_alternatives (parser);
      return term->child != NULL && expect (parser, ")", "expected '|' or ')'");
    }
  if (skip_number (parser, &term->number))
    term->kind = ANF_TERM_NUMBER;
  else if (skip_kind (parser, term))
    term->kind = ANF_TERM_KIND;
  else
    return parse_cnode (parser, term);
  return TRUE;
}

static AnfPatternTerm *
parse_term (Parser *parser)
{
  AnfPatternTerm *term = new_term (parser);

  if (term == NULL)
    return NULL;
  if (++parser->depth > MOST_DEPTH)
    {
      fail (parser, "terms nest over " G_STRINGIFY (MOST_DEPTH) " deep");
      return NULL;
    }
  if (!parse_untyped (parser, term) || (skip (parser, ":") && !parse_type (parser, term)))
    return NULL;
  parser->depth--;
  return term;
}

static AnfPatternTerm *
parse_alternatives (Parser *parser)
{
  AnfPatternTerm *first = parse_term (parser), *either;

  if (first == NULL || peek (parser) != '|')
    return first;
  for (AnfPatternTerm *last = first; skip (parser, "|"); last = last->sibling)
    {
      last->sibling = parse_term (parser);
      if (last->sibling == NULL)
        return NULL;
    }
  either = new_term (parser);
  if (either != NULL)
    *either = (AnfPatternTerm){ ANF_TERM_EITHER, .child = first };
  return either;
}

AnfPattern *
anf_pattern_parse (const char *text, GError **error)
{
  g_autoptr (AnfPattern) pattern = g_new0 (AnfPattern, 1);
  Parser parser = { pattern, text, text, .error = error };

  pattern->strings = g_string_chunk_new (64);
  pattern->root = parse_alternatives (&parser);
  if (pattern->root == NULL || (peek (&parser) != '\0' && !fail (&parser, "expected the end")))
    return NULL;
  return g_steal_pointer (&pattern);
}

void
anf_pattern_free (AnfPattern *pattern)
{
  if (pattern == NULL)
    return;
  for (guint i = 0; i < pattern->n_terms; i++)
    anf_attrs_free (pattern->terms[i].attrs);
  g_string_chunk_free (pattern->strings);
  g_free (pattern);
}

const char *const *
anf_pattern_variables (const AnfPattern *pattern)
{
  return pattern->variables;
}

const char *const *
anf_pattern_ops (const AnfPattern *pattern)
{
  return pattern->ops;
}
