/* Sketches the inside of one graph's frame. */
#pragma once

#include "dump/dot/sketch.h"

typedef struct
{
  guint column_rows; /* a graph that is deeper goes on in a new column */
  guint row_shapes;  /* a row that is fuller spills into the next */
  guint row_lanes;   /* how many arrows may cross one row */
  guint span;        /* how many rows an arrow may descend */
  guint box_inputs;  /* at most row_shapes, so that any box fits under an empty row */
} AnfFrameLimits;

typedef struct
{
  const AnfShape *list;   /* the frame's first shape, alone in row 0 */
  const AnfShape *lowest; /* one in the last row */
  guint last_row;
  guint n_shapes; /* they follow each other in the sketch */
  guint width;    /* shapes in the fullest row */
} AnfSketchFrame;

AnfSketchFrame anf_frame_sketch (AnfSketch *sketch, const AnfGraph *graph,
                                 const AnfFrameLimits *limits);
