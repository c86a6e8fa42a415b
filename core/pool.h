/* The process's worker threads. */
#pragma once

#include <glib.h>

#define ANF_MAX_THREADS 256

typedef void (*AnfTaskFunc) (gint64 task, gpointer data);

/* Runs tasks 0 to @n_tasks - 1 and returns when all are done. The caller works too, and works
 * alone if the pool is busy. Results must not depend on which thread runs a task. */
void anf_parallel_for (gint64 n_tasks, AnfTaskFunc func, gpointer data);

/* 0, the default, means one for each CPU that the process may use. */
void anf_pool_set_threads (guint n_threads);
guint anf_pool_get_threads (void);
