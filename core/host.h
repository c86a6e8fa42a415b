/* What a run asks of the program that it is part of. */
#pragma once

#include "core/tensor.h"

typedef struct
{
  /* Does the work of a Print, whose format has been checked. */
  gboolean (*print) (const char *format, const AnfTensor *const *values, guint n_values,
                     gboolean to_stderr, gpointer data);
  gboolean (*is_interrupted) (gpointer data);
  gpointer data;
  gint64 next_poll; /* start it out 0 */
} AnfHost;

/* Sets the host of this thread's runs, which may be NULL, and returns the one before. A function
 * of the host ends the run with ANF_ERROR_INTERRUPTED if it fails or is interrupted. */
AnfHost *anf_host_exchange (AnfHost *host);
AnfHost *anf_host_get (void);

/* For each trip of a loop. It asks the host only now and then. */
gboolean anf_host_poll (GError **error);
