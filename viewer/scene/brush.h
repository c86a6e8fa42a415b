/* The marks that drawings are made of: cards, lines, text and badges, set on whole pixels. */
#pragma once

#include "viewer/layout/geometry.h"
#include "viewer/scene/palette.h"

#include <pango/pangocairo.h>

typedef enum
{
  ANF_LINE_SOLID,
  ANF_LINE_DASHED,
  ANF_LINE_DOTTED,
} AnfLineStyle;

typedef struct
{
  AnfColor color;
  double width; /* rounded to whole pixels, and at least one */
  AnfLineStyle line;
} AnfPen;

typedef struct
{
  AnfColor color;
  double size;
  double align; /* from 0, left, to 1 */
  gboolean is_bold;
} AnfLettering;

typedef struct
{
  cairo_t *cr;
  const AnfPalette *palette;
  double scale;    /* pixels of the device in a unit */
  AnfPoint origin; /* in those pixels */
  AnfRect reach;   /* a little more than the clip */

  /*< private >*/
  PangoLayout *layout;                 /* made on first use */
  const struct _AnfTypeface *typeface; /* that the context has */
  double size;
} AnfBrush;

/* @cr's transformation is a translation and a uniform scale, and stays as it is while the brush is
 * in use. */
AnfBrush anf_brush_begin (cairo_t *cr, const AnfPalette *palette);
void anf_brush_clear (AnfBrush *brush);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfBrush, anf_brush_clear)

/* To the nearest corner of a pixel. */
AnfPoint anf_brush_snap (const AnfBrush *brush, AnfPoint point);

/* To where a line of this width has sharp sides. */
AnfPoint anf_brush_snap_line (const AnfBrush *brush, AnfPoint point, double width);

void anf_brush_set_color (const AnfBrush *brush, AnfColor color);

/* These use up the current path. */
void anf_brush_fill (const AnfBrush *brush, AnfColor color);
void anf_brush_stroke (const AnfBrush *brush, AnfPen pen);

/* Adds whole pixels to the path, and at least one. */
void anf_brush_add_block (const AnfBrush *brush, AnfRect rect);

/* A rounded rectangle with its border inside @rect. */
void anf_brush_card (const AnfBrush *brush, AnfRect rect, double radius, AnfColor fill,
                     AnfPen border);

/* Its border alone. */
void anf_brush_ring (const AnfBrush *brush, AnfRect rect, double radius, AnfPen border);

/* Fills the top @height of such a card, inside its border. */
void anf_brush_card_head (const AnfBrush *brush, AnfRect rect, double radius, double height,
                          AnfColor fill, AnfPen border);

void anf_brush_hexagon (const AnfBrush *brush, AnfRect rect, AnfColor fill, AnfPen border);

/* One line of plain text, made smaller or cut short if it is wider than @rect. */
void anf_brush_text (AnfBrush *brush, AnfLettering lettering, AnfRect rect, const char *text);

/* A disc with +, − or ~, which tells changes apart without their colours. */
void anf_brush_change_mark (const AnfBrush *brush, AnfPoint center, AnfChange change);

/* A chevron that points right if something is folded, and else down. */
void anf_brush_handle (const AnfBrush *brush, AnfPoint center, gboolean is_folded, AnfColor color);

/* @direction has length 1. */
void anf_brush_arrowhead (const AnfBrush *brush, AnfPoint tip, AnfPoint direction, AnfColor color);
