#include "debug/lookup.h"

#include "dump/text/text.h"
#include "ir/foreign.h"
#include "ir/op.h"

/* A constant's value or a tuple's type can run to many kilobytes. */
#define LONGEST_SUMMARY 240

static gboolean
has_id (const AnfNode *node, const char *spec)
{
  return g_str_equal (node->id, spec + (*spec == '%'));
}

/* Whether @path is @tail, or ends in it after a slash of either kind. */
static gboolean
ends_in_path (const char *path, const char *tail, gsize tail_length)
{
  gsize length = strlen (path);

  if (tail_length == 0 || tail_length > length)
    return FALSE;
  path += length - tail_length;
  for (gsize i = 0; i < tail_length; i++)
    if (path[i] != tail[i] && !(strchr ("/\\", path[i]) != NULL && strchr ("/\\", tail[i]) != NULL))
      return FALSE;
  return length == tail_length || path[-1] == '/' || path[-1] == '\\';
}

static gboolean
has_name (const AnfNode *node, const char *spec)
{
  const char *full_name = anf_node_full_name (node);

  return g_strcmp0 (node->name, spec) == 0
         || (full_name != NULL
             && (ends_in_path (full_name, spec, strlen (spec))
                 || ends_in_path (spec, full_name, strlen (full_name))));
}

static gboolean
has_source (const AnfNode *node, const char *spec)
{
  const char *file = g_str_has_prefix (spec, "./") ? spec + 2 : spec, *colon = strrchr (file, ':');
  char *end = NULL;
  guint64 line = colon != NULL ? g_ascii_strtoull (colon + 1, &end, 10) : 0;

  for (guint i = 0; line > 0 && *end == '\0' && i < anf_node_n_sources (node); i++)
    if (anf_node_source (node, i)->line == line
        && ends_in_path (anf_node_source (node, i)->file, file, colon - file))
      return TRUE;
  return FALSE;
}

static gboolean
has_op (const AnfNode *node, const char *spec)
{
  return anf_node_op (node) != NULL
         && (g_str_equal (anf_node_op (node)->name, spec)
             || g_strcmp0 (anf_node_spelling (node), spec) == 0);
}

GPtrArray *
anf_nodes_look_up (const GPtrArray *nodes, const char *spec, AnfLookup *way)
{
  static gboolean (*const tests[]) (const AnfNode *, const char *) = {
    [ANF_BY_ID] = has_id,
    [ANF_BY_NAME] = has_name,
    [ANF_BY_SOURCE] = has_source,
    [ANF_BY_OP] = has_op,
  };
  GPtrArray *found = g_ptr_array_new ();

  for (AnfLookup test = 0; test < G_N_ELEMENTS (tests) && found->len == 0; test++)
    {
      for (guint i = 0; i < nodes->len; i++)
        if (tests[test](nodes->pdata[i], spec))
          g_ptr_array_add (found, nodes->pdata[i]);
      if (way != NULL)
        *way = test;
    }
  return found;
}

const AnfSource *
anf_node_user_source (const AnfNode *node)
{
  for (guint i = 0; i < anf_node_n_sources (node); i++)
    if (strstr (anf_node_source (node, i)->file, "site-packages") == NULL
        && strstr (anf_node_source (node, i)->file, "dist-packages") == NULL)
      return anf_node_source (node, i);
  return anf_node_n_sources (node) > 0 ? anf_node_source (node, 0) : NULL;
}

static void
append_placement (const AnfNode *node, GString *out)
{
  gsize length = out->len;

  anf_text_append_placement (node, out);
  if (out->len > length)
    g_string_insert_c (out, length, ' ');
}

static void
append_source (const AnfNode *node, GString *out)
{
  const AnfSource *source = anf_node_user_source (node);

  if (source != NULL)
    g_string_append_printf (
        out, "  # %s%s:%u",
        source->role == ANF_SOURCE_FORWARD && node->graph->module->producer == NULL ? "gradient of "
                                                                                    : "",
        anf_source_basename (source), source->line);
}

void
anf_node_append_whereabouts (const AnfNode *node, GString *out)
{
  append_placement (node, out);
  append_source (node, out);
}

char *
anf_node_summarize (const AnfNode *node)
{
  GString *out = g_string_new (NULL);

  anf_text_append_node_briefly (node, out);
  /* Its id is then the one that commands take. */
  if (anf_node_local_id (node) != node->id)
    g_string_insert_len (out, strcspn (out->str, "%") + 1, node->id,
                         anf_node_local_id (node) - node->id);
  if (node->graph->module->producer == NULL)
    append_placement (node, out);
  else if (out->len > LONGEST_SUMMARY)
    g_string_append (
        g_string_truncate (out,
                           g_utf8_find_prev_char (out->str, out->str + LONGEST_SUMMARY) - out->str),
        "…");
  append_source (node, out);
  return g_string_free (out, FALSE);
}
