/* A dump: the snapshots in a folder, in order. */
#pragma once

#include "ir/graph.h"

#define ANF_FAILURE_STAGE "analyze_fail"

typedef struct _AnfSnapshot AnfSnapshot;

struct _AnfSnapshot
{
  char *path;
  char *file; /* the last part of the path */
  char *stage;
  gint place;                  /* in the pipeline, or -1 */
  gint64 counter;              /* or -1 */
  guint compilation;           /* counts from 0 in the dump */
  const AnfSnapshot *previous; /* what its stage started from, or NULL */
  double seconds;              /* that its stage took, or -1 */
};

typedef struct
{
  char *path;
  GPtrArray *snapshots; /* by compilation, then by counter; never empty */
} AnfDump;

/* @path is a folder or one file. Only the files' headers are read: see anf_module_read(). */
AnfDump *anf_dump_open (const char *path, GError **error);
AnfDump *anf_dump_ref (AnfDump *dump);
void anf_dump_unref (AnfDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfDump, anf_dump_unref)

static inline const AnfSnapshot *
anf_dump_snapshot (const AnfDump *dump, guint row)
{
  return g_ptr_array_index (dump->snapshots, row);
}

/* The file that @spec names: itself, or row N of DUMP for "DUMP:N". */
char *anf_snapshot_resolve (const char *spec, GError **error);

/* The CCCC of a file named like a snapshot, or -1. */
gint64 anf_snapshot_counter (const char *file);
