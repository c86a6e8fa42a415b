/* The colours of a drawing, as 0xRRGGBB. */
#pragma once

#include "debug/diff.h"
#include "ir/op.h"

typedef guint32 AnfColor;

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
  AnfColor parameter;
  AnfColor families[ANF_FAMILY_CONTROL + 1];
  AnfColor changes[ANF_CHANGE_CHANGED + 1];
} AnfPalette;

const AnfPalette *anf_palette_get (gboolean dark);

/* By what @node is: a parameter, a constant, a call, or an op of some family. */
AnfColor anf_palette_hue_of (const AnfPalette *palette, const AnfNode *node);

/* @amount of the way from @base to @tint. */
AnfColor anf_color_mix (AnfColor base, AnfColor tint, double amount);
