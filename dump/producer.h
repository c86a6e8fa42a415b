/* How a compiler lays out its dump folders. Each has a row in the table of dump/folder.c. */
#pragma once

#include "dump/folder.h"
#include "dump/reader.h"

typedef struct
{
  char *path;
  char *file;       /* the path from the dump's folder */
  const char *name; /* the last part of it */
  gint64 bytes;
  gint64 modified; /* in microseconds */
} AnfListedFile;

typedef struct
{
  const char *name;
  const char *settings; /* what makes it dump into the folder DIR */

  /* Whether the file is surely its own. It may read the file's beginning. */
  gboolean (*wrote) (const char *path, const char *name);

  /* Whether it makes sub-folders of this name. NULL if it keeps all its graphs in one folder. */
  gboolean (*makes_folder) (const char *name);

  /* Adds @files to @dump, numbering compilations with anf_dump_new_compilation(). They
   * include those in its folders that no producer knows. */
  void (*arrange) (AnfDump *dump, GPtrArray *files);

  const char *plan_advice; /* see AnfDump */

  /* The stage of a file that is opened alone, or NULL if the name is not its own. May be NULL. */
  char *(*name_stage) (const char *name);
} AnfProducer;

extern const AnfProducer anf_own_producer;
extern const AnfProducer anf_mindspore_producer;
extern const AnfProducer anf_xla_producer;

#define ANF_LEFT_OVER "left over from an earlier run"
#define ANF_MAYBE_LEFT_OVER "may be " ANF_LEFT_OVER

/* Takes the place, the stage and the counter from a name like NN_stage_CCCC.ir. */
AnfSnapshot *anf_snapshot_new (const char *path, const char *file);
void anf_snapshot_free (AnfSnapshot *snapshot);
void anf_snapshot_add_twin (AnfSnapshot *snapshot, const char *path);

/* For an array of snapshots. Files without a counter come last. */
gint anf_snapshot_compare_counters (gconstpointer a, gconstpointer b);

static inline gboolean
anf_snapshot_is_failure (const AnfSnapshot *snapshot)
{
  return g_str_equal (snapshot->stage, ANF_FAILURE_STAGE);
}

static inline guint
anf_dump_new_compilation (AnfDump *dump)
{
  return dump->n_compilations++;
}

#define ANF_UNKNOWN_KIND "other file"

AnfOtherFile *anf_dump_add_other_file (AnfDump *dump, const AnfListedFile *listed,
                                       const char *kind);
