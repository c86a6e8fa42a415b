/* The words in a drawing. Labels are Graphviz HTML. They are kept short, and tooltips have the
 * rest. */
#pragma once

#include "dump/dot/sketch.h"

void anf_label_module (const AnfModule *module, gboolean is_whole, GString *out);
void anf_label_frame (const AnfGraph *graph, GString *out);

/* Input N of a CNode is the port named N. */
void anf_label_shape (const AnfShape *shape, GString *out);
void anf_label_tooltip (const AnfShape *shape, GString *out);

/* The ids of the values that @shape shows, if they can't be read back from its label. */
void anf_label_ids (const AnfShape *shape, GString *out);

/* Whether @shape shows the node that compilation failed at. */
gboolean anf_shape_has_failed (const AnfShape *shape);
