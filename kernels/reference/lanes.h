/* Parallel tasks that each need working memory. They share a fixed number of lanes, so that a plan
 * holds on any machine. Lanes that no thread gets to are never touched. */
#pragma once

#include <glib.h>

typedef void (*AnfLaneFunc) (gint64 task, double *memory, gpointer data);

/* How many doubles @n_tasks need together, if each takes @length. */
gint64 anf_lanes_length (gint64 n_tasks, gint64 length);

/* As anf_parallel_for(), with @length doubles of @memory to itself for each running task. */
void anf_lanes_run (gint64 n_tasks, gint64 length, double *memory, AnfLaneFunc func, gpointer data);
