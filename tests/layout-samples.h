/* Diagrams for the tests of the layout. */
#pragma once

#include "tests/rounds.h"
#include "viewer/layout/diagram.h"

#define N_TANGLES TEST_ROUNDS (150)

extern const AnfDiagramStyle sample_style;

void add_edge (AnfDiagram *diagram, guint from, guint to, double port_fraction);
guint add_node (AnfDiagram *diagram, guint n_inputs, const guint *inputs);

#define SOURCE(diagram) add_node (diagram, 0, NULL)
#define NODE(diagram, ...)                                                                         \
  add_node (diagram, G_N_ELEMENTS (((guint[]){ __VA_ARGS__ })), (guint[]){ __VA_ARGS__ })

/* Residual blocks with weights. @chain gets the main chain. */
AnfDiagram *make_network (guint n_blocks, GArray *chain);

/* Each step back reads a value of the forward half, and gives a weight's gradient. */
void add_backward_half (AnfDiagram *diagram, const GArray *chain);

/* With cycles, loops, repeated edges and boxes on their own. */
AnfDiagram *make_tangle (guint32 seed);

/* Every third has clusters. */
AnfDiagram *make_any (guint32 seed);

void lay_out (AnfDiagram *diagram);
