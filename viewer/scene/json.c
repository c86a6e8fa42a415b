/* A scene's geometry as JSON. It is written directly: a tree of 100,000 boxes would take longer
 * than their layout. */
#include "viewer/scene/export.h"

#include "core/memory.h"
#include "core/text.h"

#include <math.h>

#define BYTES_PER_LINE 160 /* mostly enough */

static const char *const changes[] = {
  [ANF_CHANGE_NONE] = "unchanged",
  [ANF_CHANGE_ADDED] = "added",
  [ANF_CHANGE_REMOVED] = "removed",
  [ANF_CHANGE_CHANGED] = "changed",
};

/* Bytes that are not UTF-8 are replaced. */
static void
append_string (GString *out, const char *before, const char *text)
{
  g_autofree char *valid = g_utf8_validate (text, -1, NULL) ? NULL : g_utf8_make_valid (text, -1);

  g_string_append_c (g_string_append (out, before), '"');
  for (const char *at = valid != NULL ? valid : text; *at != '\0'; at = g_utf8_next_char (at))
    if (g_ascii_isprint (*at) && *at != '"' && *at != '\\')
      g_string_append_c (out, *at);
    else if ((guchar) *at < 0x80 || anf_text_is_control (g_utf8_get_char (at)))
      g_string_append_printf (out, "\\u%04x", g_utf8_get_char (at));
    else
      g_string_append_unichar (out, g_utf8_get_char (at));
  g_string_append_c (out, '"');
}

/* Writes @number, rounded, so that it ends at @end. Returns where it starts. */
static char *
prepend_number (char *end, double number)
{
  guint rest = MIN (fabs (number) + 0.5, G_MAXINT);

  do
    *--end = '0' + rest % 10;
  while ((rest /= 10) > 0);
  if (number <= -0.5)
    *--end = '-';
  return end;
}

static void
append_number (GString *out, const char *before, double number)
{
  char text[16], *end = text + sizeof text, *start = prepend_number (end, number);

  g_string_append_len (g_string_append (out, before), start, end - start);
}

static void
append_point (GString *out, AnfPoint point, gboolean is_first)
{
  char text[32], *end = text + sizeof text, *start = end;

  *--start = ']';
  start = prepend_number (start, point.y);
  *--start = ',';
  start = prepend_number (start, point.x);
  *--start = '[';
  if (!is_first)
    *--start = ',';
  g_string_append_len (out, start, end - start);
}

static void
append_box (const AnfScene *scene, const AnfSceneBox *box, AnfRect page, GString *out)
{
  append_string (out, "{\"id\": ", box->node->id);
  append_number (out, ", \"x\": ", box->rect.x - page.x);
  append_number (out, ", \"y\": ", box->rect.y - page.y);
  append_number (out, ", \"width\": ", box->rect.width);
  append_number (out, ", \"height\": ", box->rect.height);
  if (scene->diff != NULL)
    append_string (out, ", \"change\": ", changes[box->change]);
  if (box->folded != NULL)
    append_string (out, ", \"folded\": ", box->folded->label);
  g_string_append_c (out, '}');
}

static void
append_edge (const AnfScene *scene, const AnfSceneLink *link, const GArray *points, AnfRect page,
             GString *out)
{
  append_string (out, "{\"from\": ", link->from->node->id);
  append_string (out, ", \"to\": ", link->to->node->id);
  if (link->input != ANF_NO_INPUT)
    append_number (out, ", \"input\": ", link->input);
  else
    g_string_append (out, ", \"input\": null");
  if (scene->diff != NULL)
    append_string (out, ", \"change\": ", changes[link->change]);
  g_string_append (out, link->is_cut ? ", \"cut\": true, \"points\": ["
                                     : ", \"cut\": false, \"points\": [");
  for (guint i = 0; i < points->len; i++)
    append_point (out,
                  (AnfPoint){ g_array_index (points, AnfPoint, i).x - page.x,
                              g_array_index (points, AnfPoint, i).y - page.y },
                  i == 0);
  g_string_append (out, "]}");
}

GString *
anf_scene_export_geometry (const AnfScene *scene)
{
  GString *out =
      g_string_sized_new (BYTES_PER_LINE * ((gsize) scene->boxes->len + scene->wires->len));
  g_autoptr (GArray) points = g_array_new (FALSE, FALSE, sizeof (AnfPoint));
  AnfRect page = anf_scene_page (scene);
  guint n_edges = 0;

  anf_prefer_huge_pages (out->str, out->allocated_len);
  g_string_append (out, "{\"nodes\": [");
  for (guint i = 0; i < scene->boxes->len; i++)
    append_box (scene, anf_scene_box (scene, i), page,
                g_string_append (out, i > 0 ? ",\n  " : "\n  "));
  g_string_append (out, "\n], \"edges\": [");
  for (guint i = 0; i < scene->wires->len; i++)
    {
      const AnfSceneWire *wire = &g_array_index (scene->wires, AnfSceneWire, i);

      if (!wire->arrives || wire->link->kind > ANF_LINK_ORDER)
        continue;
      g_array_set_size (points, 0);
      if (!wire->link->is_cut)
        anf_scene_trace_wire (scene, wire, points);
      append_edge (scene, wire->link, points, page,
                   g_string_append (out, n_edges++ > 0 ? ",\n  " : "\n  "));
    }
  return g_string_append (out, "\n]}\n");
}
