/* Names cut down to what a box has room for, and the room that text takes. */
#pragma once

#include "viewer/scene/scene.h"

/* In cells: a wide character takes two. The inspector and `irview show` have the whole text. */
#define ANF_LONGEST_LABEL 36

/* @text on one printable line of at most @most_cells, shortened in the middle. The scene keeps it.
 */
const char *anf_scene_keep_text (AnfScene *scene, const char *text, guint most_cells);

/* The end of the longest start of @text, which is valid UTF-8, that fits in @n_cells. */
const char *anf_wording_skip_cells (const char *text, guint n_cells);

/* In ems of a wide sans-serif font, by a table of our own: no font is asked. */
double anf_wording_width (const char *text);

/* Drops leading parts of a path until it has at most @most_bytes, or one part. */
void anf_wording_keep_tail (GString *path, char separator, gsize most_bytes);

/* A weight's or a constant's name without its reader's @scope, which may be NULL. A long one keeps
 * its first and last parts. */
void anf_wording_append_weight (const char *name, const char *scope, GString *out);

/* "@func", or "@…TrainOneStepCell_construct_899" */
void anf_wording_append_graph (const char *name, GString *out);

/* "%12", "Conv", a graph or a literal. */
void anf_wording_append_reference (const AnfNode *node, GString *out);

/* What a CNode's name adds to its op and scope, which may be nothing. */
void anf_wording_append_name (const AnfNode *node, GString *out);

void anf_wording_append_type (const AnfType *type, GString *out);
