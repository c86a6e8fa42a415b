/* The marks that drawings are made of: text, rounded shapes and badges. */
#pragma once

#include "viewer/layout/geometry.h"
#include "viewer/scene/palette.h"

#include <pango/pangocairo.h>

typedef enum
{
  ANF_FONT_PLAIN,
  ANF_FONT_BOLD,
  ANF_FONT_NUMBER,
  ANF_FONT_DISTANT, /* for titles that are read from far out */
  ANF_N_FONTS,
} AnfFont;

typedef enum
{
  ANF_LINE_SOLID,
  ANF_LINE_DASHED,
  ANF_LINE_DOTTED,
} AnfLine;

typedef struct
{
  cairo_t *cr;
  const AnfPalette *palette;
  PangoLayout *layouts[ANF_N_FONTS];
} AnfBrush;

/* @cr's transformation must not change while the brush is in use. */
AnfBrush anf_brush_begin (cairo_t *cr, const AnfPalette *palette);
void anf_brush_clear (AnfBrush *brush);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfBrush, anf_brush_clear)

void anf_brush_round_rect (const AnfBrush *brush, AnfRect rect, double radius);

/* These use up the current path. */
void anf_brush_fill (const AnfBrush *brush, AnfColor color);
void anf_brush_stroke (const AnfBrush *brush, AnfColor color, double width, AnfLine line);

/* One line of plain text, cut short if it is wider than @rect. @align goes from 0, left, to 1. */
void anf_brush_text (const AnfBrush *brush, AnfFont font, AnfColor color, AnfRect rect,
                     double align, const char *text);

/* An input's number in a ring. */
void anf_brush_number (const AnfBrush *brush, AnfPoint center, guint number, AnfColor color);

/* A disc with +, − or ~, which tells changes apart without their colours. */
void anf_brush_change_mark (const AnfBrush *brush, AnfPoint center, AnfChange change);

/* @direction has length 1. */
void anf_brush_arrowhead (const AnfBrush *brush, AnfPoint tip, AnfPoint direction, AnfColor color);
