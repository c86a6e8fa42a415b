/* A memory plot that can be zoomed, panned and pointed at. */
#pragma once

#include "viewer/gtk/memory-plot.h"

/* Emits "node-picked" with the AnfNode of a buffer that the user chose, and "step-picked" when the
 * step that is looked at may have changed. */
#define ANF_TYPE_MEMORY_CHART (anf_memory_chart_get_type ())
G_DECLARE_FINAL_TYPE (AnfMemoryChart, anf_memory_chart, ANF, MEMORY_CHART, GtkWidget)

/* @map may be NULL. The chart shows all of it and looks at its peak, unless it has the size of the
 * last. */
void anf_memory_chart_set_map (AnfMemoryChart *self, AnfMemoryMap *map);
void anf_memory_chart_set_selected (AnfMemoryChart *self, const AnfNode *node);
guint anf_memory_chart_get_step (AnfMemoryChart *self);

void anf_memory_chart_go_to_peak (AnfMemoryChart *self);
void anf_memory_chart_zoom_in (AnfMemoryChart *self);
void anf_memory_chart_zoom_out (AnfMemoryChart *self);
void anf_memory_chart_fit (AnfMemoryChart *self);
