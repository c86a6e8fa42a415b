#include "viewer/scene/palette.h"

#include <math.h>

static const AnfPalette light_palette = {
  .canvas = 0xeef0f3, .frame = 0xf9fafb, .card = 0xffffff, .border = 0xc3c8d0, .text = 0x1f2328,
  .quiet = 0x636c78, .wire = 0x737c89, .selection = 0x1c71d8, .error = 0xc01c28, .call = 0x3a63c8,
  .merge = 0x8a4fd0, .found = 0xf5c211,
  .anf = {
    .cnode = 0xfffde7, .port = 0xfff3a3, .primitive = 0xd5c4fb, .constant = 0xebebeb,
    .parameter = 0xbfe2ee, .graph = 0xbdf0bd, .outline = 0x6b7078,
  },
  .roles = {
    [ANF_ROLE_PARAMETER] = 0x1f93c4,
    [ANF_ROLE_CALL] = 0x3a63c8,
    [ANF_ROLE_CONSTANT] = 0x8b939f,
    [ANF_FAMILY_ELEMENTWISE] = 0xd9822b,
    [ANF_FAMILY_LINEAR] = 0x5b5fd6,
    [ANF_FAMILY_POOLING] = 0x5c9a2e,
    [ANF_FAMILY_NORMALIZATION] = 0x16998a,
    [ANF_FAMILY_REDUCTION] = 0xc8519b,
    [ANF_FAMILY_SHAPE] = 0x94795d,
    [ANF_FAMILY_CONTROL] = 0x5d6b82,
    [ANF_FAMILY_OTHER] = 0x7d8591,
  },
  .changes = {
    [ANF_CHANGE_NONE] = 0x99a1ad,
    [ANF_CHANGE_ADDED] = 0x1a8a42,
    [ANF_CHANGE_REMOVED] = 0xd1343f,
    [ANF_CHANGE_CHANGED] = 0xa86f00,
  },
  .heats = { 0xfff8dc, 0xfedb85, 0xfca95a, 0xf67052 },
  .platforms = {
    [ANF_PLATFORM_FLOAT32] = 0xfcb96b,
    [ANF_PLATFORM_INT8] = 0xa5dcd3,
    [ANF_PLATFORM_INDEX] = 0xd9cdf0,
  },
};

static const AnfPalette dark_palette = {
  .canvas = 0x18191c, .frame = 0x202226, .card = 0x2a2d33, .border = 0x484d57, .text = 0xe8eaed,
  .quiet = 0xa0a8b4, .wire = 0x8a93a1, .selection = 0x78aeed, .error = 0xff7b72, .call = 0x7c9ff5,
  .merge = 0xc297ff, .found = 0xc99a06,
  .anf = {
    .cnode = 0x38362a, .port = 0x57502a, .primitive = 0x4d3f7a, .constant = 0x3b3e45,
    .parameter = 0x27505f, .graph = 0x2c5535, .outline = 0x8d929b,
  },
  .roles = {
    [ANF_ROLE_PARAMETER] = 0x54b9e6,
    [ANF_ROLE_CALL] = 0x7c9ff5,
    [ANF_ROLE_CONSTANT] = 0x858d99,
    [ANF_FAMILY_ELEMENTWISE] = 0xeda252,
    [ANF_FAMILY_LINEAR] = 0x8f93ff,
    [ANF_FAMILY_POOLING] = 0x8cc45c,
    [ANF_FAMILY_NORMALIZATION] = 0x45c4b3,
    [ANF_FAMILY_REDUCTION] = 0xe884c1,
    [ANF_FAMILY_SHAPE] = 0xbfa588,
    [ANF_FAMILY_CONTROL] = 0x96a5bd,
    [ANF_FAMILY_OTHER] = 0x9aa1ab,
  },
  .changes = {
    [ANF_CHANGE_NONE] = 0x747c89,
    [ANF_CHANGE_ADDED] = 0x4cc872,
    [ANF_CHANGE_REMOVED] = 0xf5707a,
    [ANF_CHANGE_CHANGED] = 0xe5b33c,
  },
  .heats = { 0x35324a, 0x5f3670, 0x943760, 0xbd3f22 },
  .platforms = {
    [ANF_PLATFORM_FLOAT32] = 0x9a5410,
    [ANF_PLATFORM_INT8] = 0x1b625b,
    [ANF_PLATFORM_INDEX] = 0x4d3f7a,
  },
};

const AnfPalette *
anf_palette_get (gboolean dark)
{
  return dark ? &dark_palette : &light_palette;
}

/* A fusion around a matrix product is a matrix product, to whoever looks for the heavy ops. */
static AnfOpFamily
family_of (const AnfNode *node)
{
  static const AnfOpFamily by_weight[] = { ANF_FAMILY_LINEAR, ANF_FAMILY_POOLING,
                                           ANF_FAMILY_REDUCTION, ANF_FAMILY_ELEMENTWISE,
                                           ANF_FAMILY_SHAPE };
  const AnfGraph *fused = anf_node_input (node, node->n_inputs - 1)->target;
  guint present = 0;

  if (fused == NULL || anf_node_op (node)->family != ANF_FAMILY_ELEMENTWISE
      || fused->module->producer == NULL || fused->node->uses->next != NULL)
    return anf_node_op (node)->family;
  anf_graph_foreach_node (fused, inner)
    if (anf_node_op (inner) != NULL)
      present |= 1u << anf_node_op (inner)->family;
  for (guint i = 0; i < G_N_ELEMENTS (by_weight); i++)
    if (present & 1u << by_weight[i])
      return by_weight[i];
  return ANF_FAMILY_ELEMENTWISE;
}

AnfRole
anf_role_of (const AnfNode *node)
{
  if (node->kind != ANF_NODE_CNODE)
    return node->kind == ANF_NODE_PARAMETER ? ANF_ROLE_PARAMETER : ANF_ROLE_CONSTANT;
  return anf_node_op (node) != NULL ? (AnfRole) family_of (node) : ANF_ROLE_CALL;
}

AnfColor
anf_palette_hue_of (const AnfPalette *palette, const AnfNode *node)
{
  return palette->roles[anf_role_of (node)];
}

AnfColor
anf_palette_heat (const AnfPalette *palette, guint heat)
{
  guint last = G_N_ELEMENTS (palette->heats) - 1;
  double place = (heat - 1.0) * last / (ANF_HOTTEST - 1);
  guint below = MIN ((guint) place, last - 1);

  if (heat > ANF_HOTTEST)
    return palette->platforms[heat - ANF_HEAT_OF_PLATFORM (0)];
  return anf_color_mix (palette->heats[below], palette->heats[below + 1], place - below);
}

AnfColor
anf_color_mix (AnfColor base, AnfColor tint, double amount)
{
  AnfColor mixed = 0;

  for (guint shift = 0; shift < 24; shift += 8)
    mixed |=
        (AnfColor) lround ((base >> shift & 0xff) * (1 - amount) + (tint >> shift & 0xff) * amount)
        << shift;
  return mixed;
}
