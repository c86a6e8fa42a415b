/* A snapshot's memory plan, and what is alive in one of its steps. */
#pragma once

#include "viewer/gtk/pane.h"

#define ANF_TYPE_MEMORY_VIEW (anf_memory_view_get_type ())
G_DECLARE_FINAL_TYPE (AnfMemoryView, anf_memory_view, ANF, MEMORY_VIEW, AnfPane)

static inline void
anf_memory_view_set_reading (AnfMemoryView *self, AnfReading *reading)
{
  anf_pane_set_reading (ANF_PANE (self), reading);
}

static inline void
anf_memory_view_set_selected (AnfMemoryView *self, const AnfNode *node)
{
  anf_pane_set_selected (ANF_PANE (self), node);
}
