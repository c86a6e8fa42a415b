/* What the panes beside the graph share: a reading, a selected node, and no work while hidden. */
#pragma once

#include "viewer/gtk/reading.h"

#include <adwaita.h>

/* Emits "node-activated" with an AnfNode to select: a value or a graph's node, of the reading's
 * module or of its base. Emits "place-activated" with an AnfSnapshot of the reading's dump to go
 * to, and the id of a node in it or NULL. Setters emit neither. */
#define ANF_TYPE_PANE (anf_pane_get_type ())
G_DECLARE_DERIVABLE_TYPE (AnfPane, anf_pane, ANF, PANE, AdwBin)

/* Each is called before the next frame in which the pane can be seen, if its subject has changed.
 * A new reading is followed by a new selection. */
struct _AnfPaneClass
{
  AdwBinClass parent;
  void (*show_reading) (AnfPane *self, AnfReading *reading);
  void (*show_selection) (AnfPane *self, const AnfNode *node);
};

/* NULL empties the pane. Another reading has nothing selected. */
void anf_pane_set_reading (AnfPane *self, AnfReading *reading);
void anf_pane_set_selected (AnfPane *self, const AnfNode *node);

/* For subclasses. A pane may go on showing a reading until it has the next one ready, so these
 * take the one that it shows, and give NULL or do nothing if that has been replaced. */
const AnfNode *anf_pane_get_selected (AnfPane *self, const AnfReading *shown);
void anf_pane_activate_node (AnfPane *self, const AnfReading *shown, const AnfNode *node);
void anf_pane_activate_place (AnfPane *self, const AnfReading *shown, const AnfSnapshot *snapshot,
                              const char *id);
