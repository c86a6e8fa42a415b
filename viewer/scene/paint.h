/* Painting a scene with Cairo. */
#pragma once

#include "viewer/scene/palette.h"
#include "viewer/scene/scene.h"

#include <cairo.h>

#define ANF_LEGEND_HEIGHT 30.0

/* Paints what lies inside @cr's clip, whose user space is the scene's. @zoom is how large a unit
 * will look, in pixels: the smaller it is, the more is left out. @selected may be NULL. */
void anf_scene_paint (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette, double zoom,
                      const AnfNode *selected);

/* The key to the marks of a diff, with their counts. Other scenes have none, and a width of 0. */
double anf_scene_legend_width (const AnfScene *scene);
void anf_scene_paint_legend (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette,
                             AnfPoint corner);
