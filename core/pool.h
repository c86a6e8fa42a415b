/* The process's worker threads. */
#pragma once

#include <glib.h>

#define ANF_MAX_THREADS 256

typedef void (*AnfTaskFunc) (gint64 task, gpointer data);

/* Runs tasks 0 to @n_tasks - 1 and returns when all are done. The caller works too, and works
 * alone if the pool is busy. Each thread begins with the same stretch of the tasks each time, so
 * neighbouring tasks should share their data. Results must not depend on which thread runs a task.
 */
void anf_parallel_for (gint64 n_tasks, AnfTaskFunc func, gpointer data);

/* 0, the default, means one for each CPU that the process may use. */
void anf_pool_set_threads (guint n_threads);
guint anf_pool_get_threads (void);

/* That default, as it was when it was first asked for. More threads than this gain nothing. */
guint anf_pool_count_cpus (void);
