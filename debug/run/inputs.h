/* The inputs of a run: from files, as recorded in a snapshot, or drawn at random. */
#pragma once

#include "ir/graph.h"

typedef struct
{
  char **files;  /* "NAME=FILE"; may be NULL */
  char **shapes; /* "NAME=1,3,224,224"; may be NULL */
  gboolean has_seed;
  guint32 seed;
  gboolean needs_values; /* an input that would be drawn for want of any is an error */
  gboolean keeps_state;  /* the seed leaves the recorded floats that the graph updates */
} AnfInputOptions;

/* From the text of --seed, which may be NULL. */
gboolean anf_input_options_set_seed (AnfInputOptions *options, const char *seed, GError **error);

/* Returns a tensor for each parameter of the entry, which are all typed tensors. An input without a
 * file is the recorded one, unless a seed or its shape is given. */
GPtrArray *anf_inputs_collect (const AnfModule *module, const AnfInputOptions *options,
                               GError **error);
