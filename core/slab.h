/* Memory that is handed out in order and freed all at once. A graph's nodes lie side by side in it,
 * so a walk over a large graph doesn't wait for memory at every step. */
#pragma once

#include <glib.h>

typedef struct _AnfSlab AnfSlab;

AnfSlab *anf_slab_new (void);
void anf_slab_free (AnfSlab *slab);

/* Zeroed, and aligned for any scalar. */
gpointer anf_slab_alloc (AnfSlab *slab, gsize bytes);

/* Says that a piece is no longer used, so that AddressSanitizer can catch a later use. */
void anf_slab_retire (gpointer memory, gsize bytes);
