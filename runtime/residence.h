/* Which of a module's values are on the device that runs it, and which stay on the CPU: small ones
 * that come from there, such as shapes and counters, and those of ops that the device lacks. */
#pragma once

#include "runtime/backend.h"

/* It is NULL for the CPU, which all these functions take. */
typedef struct _AnfResidence AnfResidence;

/* @inputs are those of a call, or NULL if they are all on the device. */
AnfResidence *anf_residence_new (AnfModule *module, const AnfBackend *backend,
                                 AnfTensor *const *inputs);
void anf_residence_free (AnfResidence *residence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfResidence, anf_residence_free)

/* Whether an input is left on the CPU. Others that are there are copied before the run. */
gboolean anf_input_stays_on_cpu (const AnfTensor *input);

/* A constant is not, since each of its readers finds it where it wants it. */
gboolean anf_residence_is_remote (const AnfResidence *residence, const AnfNode *node, guint item);

/* Whether @node reads its argument @i, a value, on the device. */
gboolean anf_residence_reads_remote (const AnfResidence *residence, const AnfNode *node, guint i);

/* Whether @node would be on the device if that had a kernel for it. */
gboolean anf_residence_falls_back (const AnfResidence *residence, const AnfNode *node);

/* Whether @graph is ever run node by node. */
gboolean anf_residence_covers (const AnfResidence *residence, const AnfGraph *graph);

/* The one whose kernel runs @node. */
const AnfBackend *anf_residence_backend (const AnfResidence *residence, const AnfNode *node);
