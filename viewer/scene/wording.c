#include "viewer/scene/wording.h"

#include "core/text.h"
#include "dump/idioms.h"
#include "ir/foreign.h"

#define DIGITS "0123456789"
#define LONGEST_WHOLE_WEIGHT 22

/* Combining marks count too, which bounds how many can pile up. */
static guint
cells_of (const char *character)
{
  return (guchar) *character < 0x80 || !g_unichar_iswide (g_utf8_get_char (character)) ? 1 : 2;
}

const char *
anf_wording_skip_cells (const char *text, guint n_cells)
{
  for (; *text != '\0' && cells_of (text) <= n_cells; text = g_utf8_next_char (text))
    n_cells -= cells_of (text);
  return text;
}

static const char *
keep_shortened (AnfScene *scene, const char *text, guint most_cells)
{
  g_autofree char *line = g_strdelimit (anf_text_printable (text), "\n", ' ');
  g_autofree char *shortened = NULL;
  guint n_cells = 0, n_head = most_cells / 2;

  for (const char *at = line; *at != '\0'; at = g_utf8_next_char (at))
    n_cells += cells_of (at);
  if (n_cells <= most_cells)
    return g_string_chunk_insert (scene->strings, line);
  shortened =
      g_strdup_printf ("%.*s…%s", (int) (anf_wording_skip_cells (line, n_head) - line), line,
                       anf_wording_skip_cells (line, n_cells - (most_cells - n_head - 2)));
  return g_string_chunk_insert (scene->strings, shortened);
}

const char *
anf_scene_keep_text (AnfScene *scene, const char *text, guint most_cells)
{
  guint length = 0;

  while (length < most_cells && g_ascii_isprint (text[length]))
    length++;
  if (text[length] != '\0')
    return keep_shortened (scene, text, most_cells);
  return length > 0 ? g_string_chunk_insert_len (scene->strings, text, length) : "";
}

static double
width_of (const char *character)
{
  /* Of the printable ASCII characters from the space on, in tenths of an em, less one. */
  static const char tenths[] = "2337587233472222555555555522777496667557622547675765566965632374"
                               "4554552552252955553435575545257";

  if ((guchar) *character >= 0x80)
    return cells_of (character) > 1 || g_utf8_get_char (character) >= 0x2010 ? 1 : 0.7;
  return g_ascii_isprint (*character) ? (tenths[*character - ' '] - '0' + 1.2) / 10 : 0;
}

double
anf_wording_width (const char *text)
{
  double width = 0;

  for (; *text != '\0'; text = g_utf8_next_char (text))
    width += width_of (text);
  return width;
}

void
anf_wording_keep_tail (GString *path, char separator, gsize most_bytes)
{
  const char *start = path->str, *end = path->str + path->len, *next;

  while ((gsize) (end - start) > most_bytes && (next = strchr (start, separator)) != NULL
         && next + 1 < end)
    start = next + 1;
  if (start > path->str)
    g_string_prepend (g_string_erase (path, 0, start - path->str), "…");
}

/* What is left of @name after @scope, where dots may stand for its slashes. */
static const char *
skip_scope (const char *name, const char *scope)
{
  const char *rest = name + (*name == '/');

  for (; scope != NULL && *scope != '\0'; scope++, rest++)
    if (*rest != *scope && (*rest != '.' || *scope != '/'))
      return name;
  return scope != NULL && (*rest == '.' || *rest == '/') && rest[1] != '\0' ? rest + 1 : name;
}

void
anf_wording_append_weight (const char *name, const char *scope, GString *out)
{
  const char *start = skip_scope (name, scope), *head_end = start + strcspn (start, "./"),
             *tail = strchr (start, '\0');

  for (guint n_dots = 0; tail > head_end && tail[-1] != '/' && (tail[-1] != '.' || ++n_dots < 2);)
    tail--;
  if (strlen (start) > LONGEST_WHOLE_WEIGHT && tail > head_end + 1)
    g_string_append_printf (out, "%.*s…%s", (int) (head_end - start), start, tail);
  else
    g_string_append (out, start);
}

/* A long name loses its leading counters, and then the lower-case module path before its class. It
 * keeps the marks between them, which tell a loop's or a branch's parts apart. */
void
anf_wording_append_graph (const char *name, GString *out)
{
  const char *marks = name + strspn (name, DIGITS "_"), *rest = marks, *class;

  g_string_append_c (out, '@');
  if (strlen (name) < ANF_LONGEST_LABEL - 4 || *marks == '\0')
    {
      g_string_append (out, name);
      return;
    }
  while ((guchar) *rest >= 0x80 || g_ascii_isdigit (*rest))
    rest++;
  class = rest + strspn (rest, "abcdefghijklmnopqrstuvwxyz_." DIGITS);
  if (class == rest || !g_ascii_isupper (*class) || (class[-1] != '_' && class[-1] != '.'))
    class = rest;
  g_string_append_len (out, marks, rest - marks);
  if (class > rest || (marks > name && rest == marks))
    g_string_append (out, "…");
  g_string_append (out, class);
}

void
anf_wording_append_reference (const AnfNode *node, GString *out)
{
  if (anf_node_literal (node) != NULL && *anf_node_literal (node) == '@')
    anf_wording_append_graph (anf_node_literal (node) + 1, out);
  else if (anf_node_literal (node) != NULL)
    g_string_append (out, anf_node_literal (node));
  else if (anf_node_is_value (node))
    g_string_append (g_string_append_c (out, '%'), anf_node_local_id (node));
  else if (node->kind == ANF_NODE_GRAPH)
    anf_wording_append_graph (node->target->name, out);
  else
    anf_node_append_reference (node, out);
}

/* "MatMul_3" says no more than MatMul. */
static gboolean
only_repeats (const char *name, const char *word)
{
  gsize length = strlen (word);

  return g_ascii_strncasecmp (name, word, length) == 0
         && name[length + strspn (name + length, DIGITS "_.")] == '\0'
         && !g_ascii_isdigit (name[length]);
}

/* Exporters end a path with the node's op, which a fusion makes untrue. */
static gboolean
names_an_op (const char *name)
{
  g_autofree char *stem = g_strndup (name, strcspn (name, "_"));

  return anf_op_find (stem) != NULL && only_repeats (name, stem);
}

void
anf_wording_append_name (const AnfNode *node, GString *out)
{
  const char *name = anf_idiom_given_name (node), *slash;

  if (name == NULL)
    return;
  slash = strrchr (name, '/');
  if (slash != NULL && names_an_op (slash + 1))
    return;
  name = slash != NULL ? slash + 1 : name;
  if (!g_str_equal (name, node->id)
      && (anf_node_op (node) == NULL || !only_repeats (name, anf_node_op (node)->name)))
    g_string_append (out, name);
}

/* A tuple of more than two is told by its first item, and a type in another's words loses a shape
 * that says nothing. */
void
anf_wording_append_type (const AnfType *type, GString *out)
{
  gsize start = out->len;

  if (type->n_items > 2)
    {
      anf_tensor_type_append (&type->items[0], g_string_append_c (out, '('));
      g_string_append_printf (out, ", +%u)", type->n_items - 1);
      return;
    }
  anf_type_append_brief (type, out);
  if (type->n_items == 0)
    g_string_truncate (out, start + anf_idiom_telling_length (out->str + start));
}
