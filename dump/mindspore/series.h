/* Sorting the graphs that one MindSpore process dumped into compilations and series. */
#pragma once

#include "dump/producer.h"

/* Sets the compilation, the series and the previous one of each of @snapshots, which are sorted by
 * counter, and a caveat where they don't look like the work of one process. */
void anf_mindspore_link (AnfDump *dump, GPtrArray *snapshots);

/* The series of the kernel graph @id. */
char *anf_mindspore_backend_series (const char *id);
