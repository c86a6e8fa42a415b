/* Draws a memory plan: its buffers as offset against time, over a strip of the bytes alive. */
#pragma once

#include "debug/memory-map.h"

#include <gtk/gtk.h>

/* The part of an axis that is in view. */
typedef struct
{
  double start;
  double length;
} AnfAxis;

typedef struct
{
  AnfMemoryMap *map;
  AnfAxis steps;
  AnfAxis bytes;
  guint step;                       /* that is looked at */
  const AnfPlannedBuffer *selected; /* or NULL */
} AnfMemoryPlot;

/* Where in @widget the buffers go. */
graphene_rect_t anf_memory_plot_area (GtkWidget *widget);
void anf_memory_plot_draw (const AnfMemoryPlot *plot, GtkWidget *widget, GtkSnapshot *snapshot);
