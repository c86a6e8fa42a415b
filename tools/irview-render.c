/* irview render: a snapshot as a picture, as Graphviz text or as geometry. */
#include "core/error.h"
#include "core/file.h"
#include "dump/dot/dot.h"
#include "dump/folder.h"
#include "tools/command.h"
#include "viewer/scene/export.h"

#include <math.h>

typedef enum
{
  FORMAT_PNG = ANF_PICTURE_PNG,
  FORMAT_SVG = ANF_PICTURE_SVG,
  FORMAT_PDF = ANF_PICTURE_PDF,
  FORMAT_DOT,
  FORMAT_JSON,
} Format;

static char *out_path;
static char *other_spec;
static char *around_spec;
static gboolean expands_all;
static gboolean is_dark;

static gboolean
choose_format (Format *format, GError **error)
{
  static const char *const extensions[] = {
    [FORMAT_PNG] = ".png", [FORMAT_SVG] = ".svg",   [FORMAT_PDF] = ".pdf",
    [FORMAT_DOT] = ".dot", [FORMAT_JSON] = ".json",
  };

  if (out_path == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "say where to write with -o, as in -o graph.png");
  for (*format = 0; *format < G_N_ELEMENTS (extensions); (*format)++)
    if (anf_file_has_extension (out_path, extensions[*format]))
      return *format != FORMAT_DOT || (other_spec == NULL && around_spec == NULL && !is_dark)
             || anf_fail (error, ANF_ERROR_INVALID,
                          "--diff, --around and --dark don't apply to .dot; write .svg instead");
  return anf_fail (error, ANF_ERROR_INVALID,
                   "%s: the name must end in .png, .svg, .pdf, .dot or .json", out_path);
}

static gboolean
has_id (const AnfNode *node, const char *spec)
{
  return g_str_equal (node->id, spec + (*spec == '%'));
}

static gboolean
has_name (const AnfNode *node, const char *spec)
{
  return g_strcmp0 (node->name, spec) == 0;
}

/* "net.py:12" stands for that line of "net.py" in any folder. */
static gboolean
has_source (const AnfNode *node, const char *spec)
{
  g_autofree char *suffix = g_strconcat ("/", spec, NULL);

  for (guint i = 0; i < anf_node_n_sources (node); i++)
    {
      const AnfSource *source = anf_node_source (node, i);
      g_autofree char *place = g_strdup_printf ("/%s:%u", source->file, source->line);

      if (g_str_has_suffix (place, suffix))
        return TRUE;
    }
  return FALSE;
}

/* The nodes that @spec names as an id or, failing that, as a name, or as a source line. */
static GPtrArray *
find_nodes (const AnfModule *module, const AnfDiff *diff, const char *spec)
{
  static gboolean (*const tests[]) (const AnfNode *, const char *) = { has_id, has_name,
                                                                       has_source };
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  GPtrArray *found = g_ptr_array_new ();

  if (diff != NULL)
    g_ptr_array_extend (nodes, diff->removed, NULL, NULL);
  for (guint test = 0; test < G_N_ELEMENTS (tests) && found->len == 0; test++)
    for (guint i = 0; i < nodes->len; i++)
      if (tests[test](nodes->pdata[i], spec))
        g_ptr_array_add (found, nodes->pdata[i]);
  return found;
}

/* In the coordinates of a picture at full scale. */
static GString *
print_geometry (const AnfScene *scene)
{
  static const char *const changes[] = {
    [ANF_CHANGE_NONE] = "unchanged",
    [ANF_CHANGE_ADDED] = "added",
    [ANF_CHANGE_REMOVED] = "removed",
    [ANF_CHANGE_CHANGED] = "changed",
  };
  g_autoptr (JsonBuilder) json = json_builder_new ();
  g_autofree char *text = NULL;
  AnfRect page = anf_scene_page (scene);

  anf_json_begin_object (json, NULL);
  anf_json_begin_array (json, "nodes");
  for (guint i = 0; i < scene->boxes->len; i++)
    {
      const AnfSceneBox *box = anf_scene_box (scene, i);

      anf_json_begin_object (json, NULL);
      anf_json_add_string (json, "id", box->node->id);
      anf_json_add_integer (json, "x", lround (box->rect.x - page.x));
      anf_json_add_integer (json, "y", lround (box->rect.y - page.y));
      anf_json_add_integer (json, "width", lround (box->rect.width));
      anf_json_add_integer (json, "height", lround (box->rect.height));
      if (scene->diff != NULL)
        anf_json_add_string (json, "change", changes[box->change]);
      json_builder_end_object (json);
    }
  json_builder_end_array (json);
  json_builder_end_object (json);
  text = anf_json_to_string (json);
  return g_string_new (text);
}

static GString *
draw (AnfModule *module, const AnfDiff *diff, GPtrArray *around, Format format, GError **error)
{
  g_autoptr (AnfScene) scene = NULL;
  double scale;

  if (format == FORMAT_DOT)
    return anf_dot_print (module);
  scene = anf_scene_new (module, diff, around, NULL, NULL);
  if (format == FORMAT_JSON)
    return print_geometry (scene);
  scale = anf_scene_export_scale (scene, (AnfPictureFormat) format);
  if (scale < 1)
    anf_warn ("the drawing is %.0f x %.0f, so it is scaled to %.3g%% to fit; %s--around NODE draws "
              "a part at full scale",
              anf_scene_page (scene).width, anf_scene_page (scene).height, 100 * scale,
              anf_scene_export_scale (scene, ANF_PICTURE_SVG) == 1 ? "an .svg holds it all, and "
                                                                   : "");
  return anf_scene_export (scene, (AnfPictureFormat) format, anf_palette_get (is_dark), error);
}

static AnfDiff *
read_diff (const char *before_spec, const char *after_spec, GError **error)
{
  g_autofree char *before = anf_snapshot_resolve (before_spec, error);
  g_autofree char *after = before != NULL ? anf_snapshot_resolve (after_spec, error) : NULL;

  return after != NULL ? anf_diff_read (before, after, error) : NULL;
}

static AnfExit
run (char **operands, GError **error)
{
  g_autoptr (AnfDiff) diff = NULL;
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (GPtrArray) around = NULL;
  g_autoptr (GString) contents = NULL;
  Format format;

  if (!choose_format (&format, error))
    return ANF_EXIT_BAD_INPUT;
  if (other_spec == NULL)
    module = anf_command_read_snapshot (operands[0], error);
  else if ((diff = read_diff (other_spec, operands[0], error)) != NULL)
    module = anf_module_ref (diff->after);
  if (module == NULL)
    return ANF_EXIT_BAD_INPUT;

  around = around_spec != NULL ? find_nodes (module, diff, around_spec) : NULL;
  if (around != NULL && around->len == 0)
    {
      anf_warn ("no node in %s has the id, name or source line '%s'", operands[0], around_spec);
      return ANF_EXIT_FOUND;
    }
  contents = draw (module, diff, around, format, error);
  return contents != NULL && anf_file_write (out_path, contents->str, contents->len, error)
             ? ANF_EXIT_OK
             : ANF_EXIT_BAD_INPUT;
}

const AnfCommand anf_command_render = {
  .name = "render",
  .operands = "SNAPSHOT",
  .n_operands = 1,
  .summary = "Draw a snapshot, or what changed in it",
  .example = "irview render ir:3 --diff ir:2 -o simplify.png",
  .options =
      (const GOptionEntry[]){
          { "output", 'o', 0, G_OPTION_ARG_FILENAME, &out_path,
            "The file to write: .png, .svg, .pdf, .dot, or .json for the geometry", "OUT" },
          { "diff", 0, 0, G_OPTION_ARG_FILENAME, &other_spec,
            "Mark what changed since this snapshot", "OTHER" },
          { "around", 0, 0, G_OPTION_ARG_FILENAME, &around_spec,
            "Draw only what is near this id, name or file.py:LINE", "NODE" },
          { "expand-all", 0, 0, G_OPTION_ARG_NONE, &expands_all, "Leave nothing folded", NULL },
          { "dark", 0, 0, G_OPTION_ARG_NONE, &is_dark, "Draw on a dark background", NULL },
          { NULL },
      },
  .run = run,
};
