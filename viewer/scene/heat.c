/* Gives each box its amount by a gauge, and its place on the scale of colours. */
#include "viewer/scene/labeler.h"

#include <math.h>

static void
add_amount (AnfSceneBox *box, const AnfGauge *gauge, const AnfNode *node, double amount)
{
  if (gauge->has_platforms)
    box->amount = (guint) box->amount | (guint) amount;
  else if (gauge->adds_up)
    box->amount += amount;
  else if (box->hottest == NULL || amount > box->amount)
    {
      box->amount = amount;
      box->hottest = node;
    }
}

static void
gather_amounts (AnfScene *scene, const AnfGauge *gauge)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (scene->module);

  for (guint i = 0; i < nodes->len; i++)
    {
      double amount = gauge->read (nodes->pdata[i], gauge->data);
      AnfSceneBox *box = (AnfSceneBox *) anf_scene_find (scene, nodes->pdata[i]);

      if (isnan (amount))
        continue;
      scene->scale.total += gauge->adds_up ? amount : 0;
      if (box == NULL)
        continue;
      add_amount (box, gauge, nodes->pdata[i], amount);
      box->heat = 1;
      scene->scale.has_amounts = TRUE;
      if (gauge->has_platforms)
        scene->scale.platforms |= (guint) amount;
      else if (isfinite (box->amount))
        scene->scale.most = MAX (scene->scale.most, box->amount);
    }
}

static guint
heat_of (const AnfSceneScale *scale, double amount)
{
  double share = amount >= scale->most    ? amount > 0
                 : amount <= scale->least ? 0
                 : scale->least > 0 ? log (amount / scale->least) / log (scale->most / scale->least)
                                    : amount / scale->most;

  /* The first is float32, which is what to look for among int8. */
  if (scale->platforms != 0)
    return ANF_HEAT_OF_PLATFORM (g_bit_nth_lsf ((gulong) amount, -1));
  return 1 + lround (share * (ANF_HOTTEST - 1));
}

static const char *
keep_spelling (AnfScene *scene, const AnfGauge *gauge, double amount)
{
  g_autofree char *text = gauge->spell (amount);

  return anf_scene_keep_text (scene, text, ANF_LONGEST_LABEL);
}

void
anf_draft_gauge (AnfDraft *draft)
{
  const AnfGauge *gauge = draft->options->gauge;
  const AnfSceneScale *shared = draft->options->scale;
  AnfScene *scene = draft->scene;
  AnfSceneScale *scale = &scene->scale;

  if (gauge == NULL)
    return;
  gather_amounts (scene, gauge);
  scale->least = gauge->least;
  if (gauge->most > 0)
    scale->most = gauge->most;
  else if (shared != NULL && shared->has_amounts)
    scale->most = shared->most;
  scale->name = anf_scene_keep_text (scene, gauge->name, ANF_LONGEST_LABEL);
  scale->ends[0] = scale->least > 0 ? keep_spelling (scene, gauge, scale->least) : "0";
  scale->ends[1] = keep_spelling (scene, gauge, scale->most);
  for (guint i = 0; i < scene->boxes->len; i++)
    if (anf_scene_box (scene, i)->heat > 0)
      anf_scene_box (scene, i)->heat = heat_of (scale, anf_scene_box (scene, i)->amount);
}

static void
name_layer (const AnfNode *node, GString *out)
{
  if (node->name != NULL)
    anf_wording_keep_tail (g_string_append (out, node->name), '/', ANF_LONGEST_NAME);
  else
    anf_wording_append_reference (node, out);
}

void
anf_labeler_add_amount (AnfLabeler *labeler, const AnfSceneBox *box)
{
  const AnfGauge *gauge = labeler->draft->options->gauge;
  double total = labeler->scene->scale.total;
  g_autofree char *text = gauge->spell (box->amount);

  g_string_printf (labeler->text, "%s%s", gauge->prefix != NULL ? gauge->prefix : "", text);
  if (total > 0 && box->amount >= total / 200)
    g_string_printf (labeler->detail, "%.0f%%", 100 * box->amount / total);
  if (gauge->names_most && box->folded != NULL)
    name_layer (box->hottest, labeler->detail);
  anf_labeler_add_row (labeler, ANF_ROW_AMOUNT);
  if (gauge->has_platforms && box->folded == NULL
      && anf_node_is_on (box->node, ANF_PLATFORM_FLOAT32) && box->node->quant->reason != NULL)
    {
      g_string_append (labeler->text, box->node->quant->reason);
      anf_labeler_add_row (labeler, ANF_ROW_QUIET);
    }
}
