/* How a tensor's finite elements are spread over their range. */
#pragma once

#include "debug/run/summary.h"

#include <gtk/gtk.h>

#define ANF_TYPE_HISTOGRAM (anf_histogram_get_type ())
G_DECLARE_FINAL_TYPE (AnfHistogram, anf_histogram, ANF, HISTOGRAM, GtkWidget)

/* @summary has a range that is not empty. It is copied. */
GtkWidget *anf_histogram_new (const AnfSummary *summary);
