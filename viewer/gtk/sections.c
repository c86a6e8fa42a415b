#include "viewer/gtk/sections.h"

#include "dump/text/text.h"
#include "ir/foreign.h"

#define MOST_ELEMENTS_IN_LINK 8

static void
detail_clear (gpointer data)
{
  AnfDetail *detail = data;

  g_free (detail->key);
  g_free (detail->text);
  g_free (detail->note);
  g_clear_pointer (&detail->snippet, anf_snippet_free);
  g_free (detail->histogram);
  g_free (detail->id);
}

static void
section_free (gpointer data)
{
  AnfSection *section = data;

  g_free (section->title);
  g_array_unref (section->details);
  g_free (section);
}

GPtrArray *
anf_sections_new (void)
{
  return g_ptr_array_new_with_free_func (section_free);
}

void
anf_sections_begin (GPtrArray *sections, const char *title, guint n_open)
{
  AnfSection section = { g_strdup (title), g_array_new (FALSE, FALSE, sizeof (AnfDetail)), n_open };

  g_array_set_clear_func (section.details, detail_clear);
  g_ptr_array_add (sections, g_memdup2 (&section, sizeof section));
}

static AnfDetail *
append (GPtrArray *sections, AnfDetail detail)
{
  GArray *details = ((AnfSection *) sections->pdata[sections->len - 1])->details;

  g_array_append_val (details, detail);
  return &g_array_index (details, AnfDetail, details->len - 1);
}

void
anf_sections_add (GPtrArray *sections, AnfDetail detail)
{
  append (sections, detail);
}

void
anf_sections_add_text (GPtrArray *sections, const char *key, const char *text)
{
  if (text != NULL && *text != '\0')
    append (sections, (AnfDetail){ g_strdup (key), g_strdup (text) });
}

void
anf_detail_add_note (AnfDetail *detail, const char *words, const char *more)
{
  g_autofree char *old = detail->note;

  detail->note = g_strconcat (old != NULL ? old : "", old != NULL ? "\n" : "", words, more, NULL);
}

static void
append_local_reference (const AnfNode *node, GString *out)
{
  if (anf_node_is_value (node))
    g_string_append_printf (out, "%%%s", anf_node_local_id (node));
  else
    anf_node_append_reference (node, out);
}

AnfDetail *
anf_sections_add_link (GPtrArray *sections, const char *key, const AnfNode *node)
{
  GString *text = g_string_new (anf_node_literal (node));
  GString *note = node->type != NULL ? g_string_new (NULL) : NULL;

  if (anf_node_literal (node) == NULL)
    append_local_reference (node, text);
  if (node->kind == ANF_NODE_CNODE)
    append_local_reference (anf_node_input (node, 0),
                            g_string_append (text, anf_node_op (node) != NULL ? " " : " calls "));
  else if (anf_node_is_value (node) && node->name != NULL && !g_str_equal (node->name, node->id))
    g_string_append_printf (text, " %s", node->name);
  if (note != NULL)
    anf_type_append_brief (node->type, note);
  if (note != NULL && anf_node_constant (node) != NULL && anf_node_literal (node) == NULL
      && node->value->n_elements <= MOST_ELEMENTS_IN_LINK)
    anf_text_append_value (node, g_string_append (note, " = "));
  return append (sections,
                 (AnfDetail){ g_strdup (key), g_string_free (text, FALSE),
                              note != NULL ? g_string_free (note, FALSE) : NULL,
                              .node = anf_node_is_value (node) || node->kind == ANF_NODE_GRAPH
                                          ? node
                                          : NULL });
}
