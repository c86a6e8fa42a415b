/* A dump: the snapshots in a folder, in order. */
#pragma once

#include "dump/plan.h"

#define ANF_FAILURE_STAGE "analyze_fail"

typedef struct _AnfSnapshot AnfSnapshot;

/* The snapshots of a compilation form a tree, by @previous. Its trunk is the main line, and each
 * branch is a series with a label. */
struct _AnfSnapshot
{
  char *path;
  char *file; /* the path from the dump's folder */
  char *stage;
  gint place;                  /* in the pipeline, or -1 */
  gint64 counter;              /* or -1 */
  guint compilation;           /* counts from 0 in the dump, across all ranks */
  char *program;               /* what the compilation is of, if the folder names it; or NULL */
  gint rank;                   /* of the process in a distributed run, or -1 */
  char *series;                /* "backend graph 0", or NULL on the main line */
  const AnfSnapshot *previous; /* what its stage started from, or NULL; always in an earlier row */
  gboolean is_part;            /* it may hold only a part of @previous */
  double seconds;              /* that its stage took, or -1 */
  GStrv twins;                 /* the paths of the same graphs in other formats; never NULL */
  char *caveat;                /* why it may not belong where it is listed, or NULL */
};

/* A file of the folder that holds no graph. */
typedef struct
{
  char *path;
  char *file;
  const char *kind;   /* "memory table" */
  const char *caveat; /* as for a snapshot */

  /* Of a memory table; else NULL. */
  AnfPlanReader read_plan;
  const AnfSnapshot *snapshot; /* whose nodes it names, or NULL */
  gboolean is_final;           /* of the tables about one graph, this has the plan */
} AnfOtherFile;

typedef struct
{
  char *path;
  GPtrArray *snapshots;   /* by compilation, then by counter; never empty */
  GPtrArray *other_files; /* of AnfOtherFile, by name */
  guint n_compilations;
  const char *plan_advice; /* how to get a memory plan from its compiler; NULL for one file */
} AnfDump;

/* @path is a folder or one file. Only the files' headers are read: see anf_module_read(). */
AnfDump *anf_dump_open (const char *path, GError **error);

/* The same for a folder, except that it may have no snapshots. */
AnfDump *anf_dump_list (const char *folder, GError **error);
AnfDump *anf_dump_ref (AnfDump *dump);
void anf_dump_unref (AnfDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfDump, anf_dump_unref)

static inline const AnfSnapshot *
anf_dump_snapshot (const AnfDump *dump, guint row)
{
  return g_ptr_array_index (dump->snapshots, row);
}

static inline guint
anf_dump_find_row (const AnfDump *dump, const AnfSnapshot *snapshot)
{
  guint row = 0;

  g_ptr_array_find (dump->snapshots, snapshot, &row);
  return row;
}

/* A list of snapshots has a heading wherever the compilation, the series or the caveat changes:
 * "Compilation 1, rank 0, backend graph 2". @above may be NULL. */
gboolean anf_snapshot_begins_section (const AnfSnapshot *snapshot, const AnfSnapshot *above);
char *anf_snapshot_describe_section (const AnfSnapshot *snapshot);

/* How to make each compiler dump into the folder DIR. @format takes its name and its settings,
 * which hold no markup. */
char *anf_dump_list_settings (const char *format, const char *separator);

/* The file that @spec names: itself, or row N of DUMP for "DUMP:N". */
char *anf_snapshot_resolve (const char *spec, GError **error);

/* The CCCC of a file named like a snapshot, or -1. */
gint64 anf_snapshot_counter (const char *file);

/* What a profiled run leaves beside a snapshot has its name, with these for the extension. */
#define ANF_PROFILE_SUFFIX ".profile.json"
#define ANF_TRACE_SUFFIX ".trace.json"
