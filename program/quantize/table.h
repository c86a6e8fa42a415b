/* The manual table: from --fp32 and --int8 to the rows that `dispatch` reads. */
#pragma once

#include "program/quantize/options.h"
#include "program/quantize/selection.h"

/* From ids to AnfChoice. Their strings belong to the module. */
GHashTable *anf_table_new (void);
GHashTable *anf_table_copy (GHashTable *table);
void anf_table_set (GHashTable *table, const char *id, AnfPlatform platform, const char *reason);

/* Where two of the user's words disagree about a node, the one that selects fewer nodes wins. */
GHashTable *anf_table_from_options (const AnfQuantizeOptions *options, const AnfAncestry *ancestry,
                                    GError **error);
