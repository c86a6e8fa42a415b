/* One reader for each kind of drawing. Each fills the drawing's module. */
#pragma once

#include "dump/dot/drawing.h"

/* These return FALSE, having done nothing, for a drawing of another kind. */
gboolean anf_drawing_read_anfora (const AnfDrawing *drawing);
gboolean anf_drawing_read_mindspore (const AnfDrawing *drawing);

void anf_drawing_read_any (const AnfDrawing *drawing);
