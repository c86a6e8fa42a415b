/* A cgraph graph that prints to memory, the same in every process. */
#pragma once

#include <cgraph.h>
#include <glib.h>

/* cgraph has global state, so it is used only between these. */
void anf_cgraph_lock (void);
void anf_cgraph_unlock (void);

/* Takes the lock, which anf_canvas_finish() releases. Each node
 * and subgraph needs a name of its own, and can't be looked up by it. */
Agraph_t *anf_canvas_open (const char *name);

/* Prints and frees @canvas. */
GString *anf_canvas_finish (Agraph_t *canvas);

/* Sets an attribute of a graph, node or edge. */
void anf_canvas_set (void *object, const char *name, const char *value);
void anf_canvas_set_html (void *object, const char *name, const char *html);

/* @pairs has names and values in turn, and ends in NULL. */
void anf_canvas_set_all (void *object, const char *const *pairs);
void anf_canvas_set_defaults (Agraph_t *canvas, int kind, const char *const *pairs);

#define ANF_PAIRS(...) ((const char *const[]){ __VA_ARGS__, NULL })
