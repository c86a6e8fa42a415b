/* What the tests of viewer/scene/ share. */
#pragma once

#include "viewer/scene/camera.h"
#include "viewer/scene/paint.h"

/* @body is a .ir without its first line. */
AnfModule *parse (const char *body);
AnfModule *parse_branch (void);

/* The last node also reads the parameter. */
AnfModule *parse_chain (guint length);

AnfScene *draw (AnfModule *module, const AnfDiff *diff);
AnfScene *draw_with (AnfModule *module, AnfSceneOptions options);

AnfNode *node_of (const AnfModule *module, const char *id);
const AnfSceneBox *box_of (const AnfScene *scene, const char *id);

/* "x [layer1] out", with the labels of folded boxes in brackets. */
void assert_boxes (const AnfScene *scene, const char *expected);

/* "Sub|%a; 2 1.0|" */
void assert_rows (const AnfScene *scene, const char *id, const char *expected);

/* "+1:%a -1:%b after2:%c tie:%d" */
void assert_links_into (const AnfScene *scene, const char *id, const char *expected);

/* Everything lies inside what holds it, and can be found, clicked and painted. */
void assert_is_tidy (const AnfScene *scene);

/* Paints the camera's view, or with a zoom of 0 the overview. */
guint count_pixels (const AnfScene *scene, const AnfCamera *camera, const AnfPalette *palette,
                    AnfMarks marks, AnfColor color);
