/* The tables of SOMAS, MindSpore's memory planner. */
#pragma once

#include "dump/plan.h"

/* By a file's name and its beginning. */
gboolean anf_somas_is_table (const char *name, const char *head);

/* Several tables are written about each graph. Whether this is the one with the finished plan. */
gboolean anf_somas_is_final (const char *name);

/* The id of the kernel graph that a table is about; empty if its name doesn't tell. */
char *anf_somas_graph_id (const char *name);

/* An AnfPlanReader. */
AnfMemoryPlan *anf_somas_read (const char *path, AnfModule *module, GError **error);
