/* What the tests of the layout ask of a diagram that is laid out in the sample style. */
#pragma once

#include "tests/layout-samples.h"

#define TOLERANCE 1e-3

double box_x (const AnfDiagram *diagram, guint box);
guint count_crossings (const AnfDiagram *diagram);
void assert_nothing_collides (const AnfDiagram *diagram);

/* Each edge arrives once, at its port, from its source or, if and only if it is long, from a stub.
 */
void assert_edges_are_drawn (const AnfDiagram *diagram);
void assert_is_straight (const AnfDiagram *diagram, const GArray *chain);
void assert_is_clean (const AnfDiagram *diagram);
void assert_look_alike (const AnfDiagram *a, const AnfDiagram *b);
