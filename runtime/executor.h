/* Runs a module as its memory plan says, on a backend's kernels. */
#pragma once

#include "core/device.h"
#include "runtime/backend.h"
#include "runtime/observer.h"

typedef struct _AnfExecutor AnfExecutor;

/* @module has been through the execute pass for @device's backend and @inputs, which the CPU needs
 * none of. It is loaded, and must not change from now on. */
AnfExecutor *anf_executor_new (AnfModule *module, AnfDevice device, AnfTensor *const *inputs,
                               GError **error);

/* The same, with the packed weights of @siblings wherever they serve. */
AnfExecutor *anf_executor_new_beside (AnfModule *module, AnfDevice device, AnfTensor *const *inputs,
                                      const GPtrArray *siblings, GError **error);
AnfExecutor *anf_executor_ref (AnfExecutor *executor);
void anf_executor_unref (AnfExecutor *executor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfExecutor, anf_executor_unref)

/* Returns the outputs. @inputs fit the entry's parameters. Each of the threads that call this at
 * once gets an arena of its own, which later runs reuse. On another device than the CPU, work may
 * still be queued when it returns, and small outputs may be on the CPU. */
GPtrArray *anf_executor_run (AnfExecutor *executor, AnfTensor *const *inputs, GError **error);
GPtrArray *anf_executor_run_observed (AnfExecutor *executor, AnfTensor *const *inputs,
                                      AnfObserver *observer, GError **error);

/* Fills the arena and the scratch memory of the next run with @byte, to show up a plan that reads
 * what it has not written. */
gboolean anf_executor_poison (AnfExecutor *executor, guint8 byte, GError **error);
