/* A verdict in words: that all is well, a finding with its facts, or why the dump can't be run. */
#pragma once

#include "viewer/gtk/outcome.h"

#include <adwaita.h>

#define ANF_TYPE_REPORT (anf_report_get_type ())
G_DECLARE_FINAL_TYPE (AnfReport, anf_report, ANF, REPORT, AdwBin)

/* @outcome is an evidence's verdict, and is not kept. */
void anf_report_show (AnfReport *self, const AnfOutcome *outcome);
