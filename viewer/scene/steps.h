/* The steps that make a scene, in order, and the measures that they share with painting. */
#pragma once

#include "viewer/scene/scene.h"

/* Text is monospaced, and measured by counting cells. */
#define ANF_FONT_SIZE 12.0
#define ANF_CELL_WIDTH 7.3

#define ANF_PADDING 9.0
#define ANF_TITLE_HEIGHT 24.0
#define ANF_ROW_HEIGHT 17.0
#define ANF_NUMBER_RADIUS 7.0
#define ANF_FRAME_TITLE_HEIGHT 30.0

/* Makes the frames, boxes and links. */
void anf_scene_gather (AnfScene *scene, GPtrArray *around);

/* Writes the text of the boxes and frames, and gives each the size that its text needs. */
void anf_scene_label (AnfScene *scene);

/* Gives everything its place, and adds the wires and stubs. */
gboolean anf_scene_arrange (AnfScene *scene, GCancellable *cancellable, GError **error);

/* The box from which a wire brings @value to @user, or NULL if it has to be named in a row. */
AnfSceneBox *anf_scene_wired_source (const AnfScene *scene, const AnfSceneBox *user,
                                     const AnfNode *value);

/* @text on one printable line of at most @most_cells, shortened in the middle. The scene keeps it.
 */
const char *anf_scene_keep_text (AnfScene *scene, const char *text, guint most_cells);

double anf_scene_text_width (const char *text);
AnfRect anf_scene_row_rect (const AnfSceneBox *box, guint i);

/* How far right of its box's centre a port is. */
double anf_scene_port_offset (const AnfSceneBox *box, guint port);

/* The width of the badge that shows an input's number. */
double anf_scene_number_width (guint input);
