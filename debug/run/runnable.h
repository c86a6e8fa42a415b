/* Making a snapshot ready to run. Where these give NULL, they set either @finding, if the snapshot
 * is at fault, or else @error, if the dump or the machine lacks something. */
#pragma once

#include "debug/run/guard.h"

/* The module is typed, verified and loaded. It shares the weights that it has in common with
 * @neighbour, which may be NULL. */
AnfModule *anf_runnable_load (const AnfSnapshot *snapshot, const AnfModule *neighbour,
                              AnfFinding **finding, GError **error);

/* Those that @module records, unless @options say otherwise. */
GPtrArray *anf_runnable_collect_inputs (const AnfModule *module, const AnfRunOptions *options,
                                        GError **error);
gboolean anf_runnable_check_inputs (const AnfModule *module, GPtrArray *inputs, GError **error);

static inline gboolean
anf_runnable_is_planned (const AnfModule *module)
{
  return module->entry->arena_bytes >= 0;
}

/* What the plan was made for. */
AnfDevice anf_runnable_device (const AnfModule *module);

/* Runs a planned @module as its own plan says, with this machine's kernels. That plan is checked
 * first, so overlapping buffers are a finding. */
AnfExecutor *anf_runnable_new_executor (const AnfSnapshot *snapshot, AnfModule *module,
                                        AnfDevice device, GPtrArray *inputs, AnfFinding **finding,
                                        GError **error);

/* The same without that check. */
AnfExecutor *anf_runnable_new_unchecked_executor (AnfModule *module, AnfDevice device,
                                                  GPtrArray *inputs, GError **error);

/* Whether a plan for that type of device has each value where it would be with @inputs. That
 * depends on where the inputs were, which a dump does not record. */
gboolean anf_runnable_suits (AnfModule *module, AnfDevice device, GPtrArray *inputs);

/* A reference to @module if its plan suits @device and @inputs, and else a copy with a new one. */
AnfModule *anf_runnable_adapt (AnfModule *module, AnfDevice device, GPtrArray *inputs,
                               GError **error);
