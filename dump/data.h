/* Tensors stored beside .ir files: data/DIGEST.npy, once for each distinct tensor. */
#pragma once

#include "ir/graph.h"

/* The tensor in the file that @node names, checked against its type. The node is not changed. */
AnfTensor *anf_data_read (const AnfNode *node, GError **error);

/* The digest of the value of @node, or NULL if its file can't be read. A file that we named is not
 * opened, so that snapshots compare quickly, and without their data. */
char *anf_data_digest (const AnfNode *node);

/* Loads all of a module's constants, after which they no longer name a file. */
gboolean anf_data_load_constants (AnfModule *module, GError **error);

/* Names the file of a loaded value after its contents. */
void anf_data_name_file (AnfNode *node);

/* Gives a file name to each value that should not be written into the text. Without
 * @weights_in_text, that is all but scalars and short lists of integers. */
void anf_data_name_files (AnfModule *module, gboolean weights_in_text);

/* Writes the named files that @folder lacks, or has with other contents. @checked may be a set that
 * owns its paths, so that later calls need not read those files again. */
gboolean anf_data_store (const AnfModule *module, const char *folder, GHashTable *checked,
                         GError **error);

/* Where a dump has the source of a generated @kernel, or NULL if that is no plain name. */
char *anf_data_kernel_path (const char *folder, const char *kernel);
