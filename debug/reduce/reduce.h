/* Shrinking a dump's fault to a few nodes. */
#pragma once

#include "debug/reduce/case.h"
#include "debug/run/bisect.h"

typedef struct
{
  guint n_nodes, n_nodes_before; /* CNodes, without Returns */
  gboolean is_from_pass;         /* the pass was run on the case; else both sides were cut out */
} AnfReduced;

/* Checks that @folder is free to take a case. */
gboolean anf_reduce_check_folder (const char *folder, GError **error);

/* Writes into @folder a dump that has the finding of @verdict too. */
gboolean anf_reduce (const AnfVerdict *verdict, const AnfRunOptions *options, const char *folder,
                     AnfReduced *reduction, GError **error);
