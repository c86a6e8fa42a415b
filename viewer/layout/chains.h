#pragma once

#include "viewer/layout/diagram.h"
#include "viewer/layout/network.h"

/* Covers the boxes with chains, the longest first. These are what is drawn straight. The arcs of
 * @network are the diagram's edges, and @order is its sorted nodes. Returns, for each edge, the
 * number of edges in its chain, or 0. The main chain's is doubled, so that it wins wherever chains
 * cross. */
guint *anf_diagram_find_chains (const AnfDiagram *diagram, const AnfNetwork *network,
                                const guint *order);
