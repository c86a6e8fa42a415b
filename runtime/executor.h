/* Runs a module as its memory plan says, on a backend's kernels. */
#pragma once

#include "runtime/backend.h"

typedef struct _AnfExecutor AnfExecutor;

/* @module is planned, verified and loaded, and must not change from now on. */
AnfExecutor *anf_executor_new (AnfModule *module, const AnfBackend *backend, GError **error);
AnfExecutor *anf_executor_ref (AnfExecutor *executor);
void anf_executor_unref (AnfExecutor *executor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfExecutor, anf_executor_unref)

/* Returns the outputs. @inputs fit the entry's parameters. Each of the threads that call this at
 * once gets an arena of its own, which later runs reuse. */
GPtrArray *anf_executor_run (AnfExecutor *executor, AnfTensor *const *inputs, GError **error);
