/* The steps of a trace that some values need, and which of them cross the borders of its sites. */
#pragma once

#include "python/trace/trace.h"

typedef struct
{
  GPtrArray *inputs;   /* the values that enter a site's bodies */
  GPtrArray *outputs;  /* those that leave a call */
  GHashTable *crossed; /* the set of both */
} AnfBorder;

typedef struct
{
  const AnfTrace *trace;
  const AnfRegion *root; /* it and the regions around it make one graph */
  GHashTable *given; /* values that come from outside -> a tensor to take as a constant, or NULL */
  GHashTable *needed;
  GHashTable *borders;
} AnfSlice;

/* Then fill in what is given, say what is needed, and route it. */
AnfSlice *anf_slice_new (const AnfTrace *trace, const AnfRegion *root);
void anf_slice_free (AnfSlice *slice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfSlice, anf_slice_free)

void anf_slice_need (AnfSlice *slice, AnfStep *step);

/* Needs the effects before the step @end, and with @keeps_all whatever else is not optional. */
void anf_slice_need_work (AnfSlice *slice, guint end, gboolean keeps_all);

void anf_slice_route (AnfSlice *slice, GPtrArray *results);

gboolean anf_slice_merges (const AnfSlice *slice, const AnfRegion *region);
AnfTensor *anf_slice_constant (const AnfSlice *slice, const AnfStep *value);
AnfBorder *anf_slice_border (AnfSlice *slice, const AnfStep *site);

static inline gboolean
anf_slice_needs (const AnfSlice *slice, const AnfStep *step)
{
  return g_hash_table_contains (slice->needed, step);
}

static inline gboolean
anf_slice_computes (const AnfSlice *slice, const AnfStep *step)
{
  return anf_slice_needs (slice, step) && !g_hash_table_contains (slice->given, step);
}
