#include "program/quantize/selection.h"

#include "core/error.h"
#include "core/text.h"
#include "ir/naming.h"
#include "ir/pattern.h"

#include <fnmatch.h>

#define MOST_SUGGESTIONS 3

/* How a node fits a spec that is not its id or its name. Only the nodes that fit in the best way
 * count. */
enum
{
  FITS_SCOPE, /* plus how many scopes lie around the one that is named */
  FITS_OP_NAME = G_MAXINT / 2,
  FITS_SOURCE,
  FITS_PATTERN,
  FITS_GLOB,
  FITS_NOT,
};

typedef struct
{
  const char *spec;
  char *scope;         /* the spec without slashes at its ends */
  AnfPattern *pattern; /* or NULL */
  const char *id;      /* that it is, or NULL */
  GHashTable *named;   /* the ids of those that have it as their own name */
  GHashTable *ids;     /* of those that fit best so far, in any other way */
  guint fit;
} Selection;

static gboolean
is_work (const AnfNode *node)
{
  return node->kind == ANF_NODE_CNODE && anf_node_op (node) != &anf_op_return;
}

static GPtrArray *
list_work (const AnfModule *module)
{
  GPtrArray *work = g_ptr_array_new ();

  for (guint i = 0; i < module->graphs->len; i++)
    anf_graph_foreach_node (anf_module_graph (module, i), node)
      if (is_work (node))
        g_ptr_array_add (work, node);
  return work;
}

/* Python spells "a/b" as "a.b", and PyTorch exports "a.0" as "a/a.0". */
static gboolean
starts_with_scope (const char *path, const char *scope)
{
  for (; *scope != '\0'; path++, scope++)
    if (*path != *scope && !(*path == '/' && *scope == '.'))
      return FALSE;
  return *path == '\0' || *path == '/' || *path == '.';
}

static guint
fit_scope (const char *path, const char *scope)
{
  for (guint depth = 0; path != NULL && *scope != '\0'; depth++)
    {
      if (starts_with_scope (path, scope))
        return FITS_SCOPE + depth;
      path = strchr (path, '/');
      path += path != NULL;
    }
  return FITS_NOT;
}

static gboolean
fits_glob (const char *text, const char *glob)
{
  return text != NULL
         && (fnmatch (glob, text, 0) == 0 || (*text == '/' && fnmatch (glob, text + 1, 0) == 0));
}

static gboolean
is_called (const AnfNode *node, const char *spec)
{
  return node->name != NULL
         && g_str_equal (node->name + (*node->name == '/'), spec + (*spec == '/'));
}

/* As all that their maker did not name are. The scope "conv" is not to select each such Conv. */
static gboolean
is_called_after_op (const AnfNode *node)
{
  return anf_node_op (node) != NULL
         && g_ascii_strcasecmp (node->name, anf_node_op (node)->name) == 0;
}

static guint
fit_words (const Selection *selection, const AnfNode *node)
{
  const char *spec = selection->spec;
  guint fit = fit_scope (node->scope, selection->scope);

  if (fit != FITS_NOT)
    return fit;
  if (is_called (node, spec))
    return FITS_OP_NAME;
  if (anf_node_is_from_line (node, spec))
    return FITS_SOURCE;
  return fits_glob (node->name, spec) || fits_glob (node->scope, spec) ? FITS_GLOB : FITS_NOT;
}

static void
offer (Selection *selection, const AnfNode *node, guint fit)
{
  if (fit < selection->fit)
    g_hash_table_remove_all (selection->ids);
  selection->fit = MIN (selection->fit, fit);
  if (fit == selection->fit && fit != FITS_NOT)
    g_hash_table_add (selection->ids, (gpointer) node->id);
}

static gboolean
search (Selection *selection, const AnfModule *module, GError **error)
{
  g_autoptr (GPtrArray) nodes = list_work (module);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      AnfMatchResult result = ANF_MATCH_NONE;
      AnfMatch match;

      if (g_str_equal (node->id, selection->spec + (*selection->spec == '%')))
        selection->id = node->id;
      if (is_called (node, selection->spec) && !is_called_after_op (node))
        g_hash_table_add (selection->named, (gpointer) node->id);
      offer (selection, node, fit_words (selection, node));
      if (selection->pattern != NULL && selection->fit >= FITS_PATTERN)
        result = anf_pattern_match (selection->pattern, node, &match, error);
      if (result == ANF_MATCH_GAVE_UP)
        return FALSE;
      if (result == ANF_MATCH_FOUND)
        offer (selection, node, FITS_PATTERN);
      for (guint k = 0; result == ANF_MATCH_FOUND && k < match.n_nodes; k++)
        offer (selection, match.nodes[k], FITS_PATTERN);
    }
  return TRUE;
}

/* Leaves the chosen ones in its ids. */
static gboolean
settle (Selection *selection, GError **error)
{
  g_autoptr (GList) named = g_hash_table_get_keys (selection->named);
  const char *spec = selection->spec;

  /* The layers of a Sequential are numbered, as ids are. */
  if (selection->id != NULL && g_ascii_isdigit (*spec) && selection->fit <= FITS_OP_NAME)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "it is an id, and also a name or a scope; write %%%s for the one, or /%s for "
                     "the other",
                     spec, spec);
  if (selection->id != NULL || (named != NULL && selection->fit >= FITS_OP_NAME))
    g_hash_table_remove_all (selection->ids);
  if (selection->id != NULL)
    g_hash_table_add (selection->ids, (gpointer) selection->id);
  for (const GList *link = named; selection->id == NULL && link != NULL; link = link->next)
    g_hash_table_add (selection->ids, link->data);
  return TRUE;
}

/* A call, a branch or a loop stands for what it runs. */
static void
add_bodies (GHashTable *ids, const AnfModule *module)
{
  g_autoptr (GPtrArray) pending = list_work (module);

  while (pending->len > 0)
    {
      const AnfNode *node = g_ptr_array_steal_index (pending, pending->len - 1);

      for (guint i = 0; g_hash_table_contains (ids, node->id) && i < node->n_inputs; i++)
        if (anf_node_input (node, i)->target != NULL)
          anf_graph_foreach_node (anf_node_input (node, i)->target, inner)
            if (is_work (inner) && g_hash_table_add (ids, (gpointer) inner->id))
              g_ptr_array_add (pending, inner);
    }
}

static void
add_new_ids (GHashTable *ids, const AnfEvent *event)
{
  for (guint i = 0; i < event->n_new; i++)
    g_hash_table_add (ids, (gpointer) event->new_ids[i]);
}

/* The readers of a removed node turn to one that is no heir of it. But if it was a call, its heirs
 * are the clones that the same rule has just made, and not all the clones of its callee. */
static void
add_heirs (GHashTable *ids, const GPtrArray *events)
{
  AnfEvent *const *list = (AnfEvent *const *) events->pdata;
  guint first_clone = 0, end_of_clones = 0;

  for (guint i = 0; i < events->len; i++)
    {
      gboolean is_selected = FALSE;

      if (list[i]->kind == ANF_EVENT_CLONED)
        {
          first_clone = end_of_clones == i ? first_clone : i;
          end_of_clones = i + 1;
        }
      for (guint k = 0; k < list[i]->n_old; k++)
        is_selected |= g_hash_table_contains (ids, list[i]->old_ids[k]);
      if (is_selected && list[i]->kind != ANF_EVENT_REMOVED)
        add_new_ids (ids, list[i]);
      else if (is_selected && g_strcmp0 (list[first_clone]->rule, list[i]->rule) == 0)
        for (; first_clone < end_of_clones; first_clone++)
          add_new_ids (ids, list[first_clone]);
    }
}

static void
add_word (GPtrArray *words, GHashTable *seen, const char *word, gssize length)
{
  char *copy = g_strndup (word, length < 0 ? strlen (word) : (gsize) length);

  if (g_hash_table_contains (seen, copy))
    g_free (copy);
  else
    {
      g_hash_table_add (seen, copy);
      g_ptr_array_add (words, copy);
    }
}

/* What would have named @node. */
static void
add_words (GPtrArray *words, GHashTable *seen, const AnfNode *node)
{
  add_word (words, seen, anf_node_label (node), -1);
  if (anf_node_op (node) != NULL)
    add_word (words, seen, anf_node_op (node)->name, -1);
  for (const char *start = node->scope; start != NULL; start += start != NULL)
    {
      for (const char *end = start; (end = strchr (end, '/')) != NULL; end++)
        add_word (words, seen, start, end - start);
      add_word (words, seen, start, -1);
      start = strchr (start, '/');
    }
  for (guint i = 0; i < anf_node_n_sources (node); i++)
    {
      const AnfSource *source = anf_node_source (node, i);
      g_autofree char *place =
          g_strdup_printf ("%s:%u", anf_source_basename (source), source->line);

      add_word (words, seen, place, -1);
    }
}

/* A misspelling's original, or else a word that holds @spec or is held by it. */
static const char *
find_near (const GPtrArray *words, const char *spec)
{
  const char *near = anf_text_closest (spec, (const char *const *) words->pdata, words->len);
  g_autofree char *folded = g_ascii_strdown (spec, -1);

  for (guint i = 0; near == NULL && i < words->len; i++)
    {
      g_autofree char *word = g_ascii_strdown (words->pdata[i], -1);

      if (strstr (word, folded) != NULL || (strlen (word) > 2 && strstr (folded, word) != NULL))
        near = words->pdata[i];
    }
  return near;
}

static void
suggest (const AnfModule *module, const char *spec, GString *out)
{
  g_autoptr (GPtrArray) nodes = list_work (module);
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GPtrArray) words = g_ptr_array_new ();
  const char *near;
  guint count = 0;

  for (guint i = 0; i < nodes->len; i++)
    add_words (words, seen, nodes->pdata[i]);
  for (; count < MOST_SUGGESTIONS && (near = find_near (words, spec)) != NULL; count++)
    {
      g_string_append_printf (out, "%s'%s'", count == 0 ? "; did you mean " : " or ", near);
      g_ptr_array_remove (words, (gpointer) near);
    }
  if (count > 0)
    {
      g_string_append_c (out, '?');
      return;
    }
  g_string_append (out, "; give a name, an id, a scope, file.py:LINE, a glob or a pattern");
  for (guint i = 0; i < nodes->len && count < MOST_SUGGESTIONS; i++)
    {
      const AnfNode *node = nodes->pdata[i];

      if (anf_node_op (node) != NULL && anf_node_op (node)->family == ANF_FAMILY_LINEAR)
        g_string_append_printf (out, "%s'%s'", count++ == 0 ? ", such as " : " or ",
                                node->scope != NULL ? node->scope : anf_node_label (node));
    }
}

static void
refuse (const AnfAncestry *ancestry, const char *spec, const GError *syntax, GError **error)
{
  g_autoptr (GString) message = g_string_new ("no node matches it");

  if (syntax != NULL && strchr (spec, '(') != NULL)
    g_string_append_printf (message, ", and it is no pattern: %s", syntax->message);
  else
    suggest (ancestry->original, spec, message);
  g_set_error_literal (error, ANF_ERROR, ANF_ERROR_INVALID, message->str);
}

GPtrArray *
anf_select_nodes (const AnfAncestry *ancestry, const char *spec, GError **error)
{
  g_autoptr (GError) syntax = NULL;
  g_autoptr (AnfPattern) pattern = anf_pattern_parse (spec, &syntax);
  g_autoptr (GHashTable) ids = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GPtrArray) nodes = list_work (ancestry->current);
  g_autoptr (GPtrArray) found = g_ptr_array_new ();
  g_autofree char *scope = g_strdup (spec + strspn (spec, "/"));
  g_autoptr (GHashTable) named = g_hash_table_new (g_str_hash, g_str_equal);
  Selection selection = { spec, scope, pattern, NULL, named, ids, FITS_NOT };

  if (g_str_has_suffix (scope, "/"))
    scope[strlen (scope) - 1] = '\0';
  if (!search (&selection, ancestry->original, error)
      || !search (&selection, ancestry->current, error) || !settle (&selection, error))
    return NULL;
  if (g_hash_table_size (ids) == 0)
    {
      refuse (ancestry, spec, syntax, error);
      return NULL;
    }
  add_heirs (ids, ancestry->events);
  add_bodies (ids, ancestry->current);
  for (guint i = 0; i < nodes->len; i++)
    if (g_hash_table_contains (ids, ((const AnfNode *) nodes->pdata[i])->id))
      g_ptr_array_add (found, nodes->pdata[i]);
  if (found->len == 0)
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "the passes removed or folded all that it matches, so none of that runs; "
                          "'irview why' on a dump says which did");
  return g_steal_pointer (&found);
}
