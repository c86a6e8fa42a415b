/* The colours of a drawing, as 0xRRGGBB. */
#pragma once

#include "debug/diff.h"
#include "ir/op.h"
#include "ir/quant.h"

typedef guint32 AnfColor;

/* The steps of a scale of heat. They are few, so that distant boxes are painted in few batches. */
#define ANF_HOTTEST 25

/* Past its end come the platforms. */
#define ANF_HEAT_OF_PLATFORM(platform) (ANF_HOTTEST + 1U + (platform))

/* What gives a box its colour: an AnfOpFamily, or one of these. */
typedef enum
{
  ANF_ROLE_PARAMETER = ANF_FAMILY_OTHER + 1,
  ANF_ROLE_CALL,
  ANF_ROLE_CONSTANT,
  ANF_N_ROLES,
} AnfRole;

typedef struct
{
  AnfColor canvas;
  AnfColor frame;
  AnfColor card;
  AnfColor border;
  AnfColor text;
  AnfColor quiet;
  AnfColor wire;
  AnfColor selection;
  AnfColor error;
  AnfColor call;
  AnfColor merge;
  AnfColor found;
  AnfColor roles[ANF_N_ROLES];
  AnfColor changes[ANF_CHANGE_CHANGED + 1];
  AnfColor heats[4]; /* evenly spaced, from cold to hot; @text can be read on each */
  AnfColor platforms[ANF_PLATFORM_INDEX + 1]; /* likewise */

  /* The fills of the ANF style, after those of the .dot files. */
  struct
  {
    AnfColor cnode, port, primitive, constant, parameter, graph, outline;
  } anf;
} AnfPalette;

const AnfPalette *anf_palette_get (gboolean dark);

AnfRole anf_role_of (const AnfNode *node);
AnfColor anf_palette_hue_of (const AnfPalette *palette, const AnfNode *node);

/* @heat is from 1 to ANF_HOTTEST, or is that of a platform. */
AnfColor anf_palette_heat (const AnfPalette *palette, guint heat);

/* @amount of the way from @base to @tint. */
AnfColor anf_color_mix (AnfColor base, AnfColor tint, double amount);
