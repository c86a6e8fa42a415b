/* The pass table, and the driver that times, dumps and verifies each pass. */
#pragma once

#include "dump/dumper.h"
#include "ir/rewriter.h"
#include "runtime/backend.h"

typedef struct _AnfQuantRequest AnfQuantRequest;

typedef struct
{
  AnfModule *module;
  const AnfBackend *backend;           /* NULL if the reference interpreter will run it */
  AnfDumper *dumper;                   /* NULL if dumps are off */
  AnfTensor *const *inputs;            /* those of the call being compiled for, or NULL */
  gboolean keeps_lineage;              /* for a caller that prints the module itself */
  AnfRewriteLimit *limit;              /* on the passes that aren't required; may be NULL */
  const AnfQuantRequest *quantization; /* NULL unless the module is being quantised */
  GPtrArray *history; /* gets a reference to each event, which dumping would clear; may be NULL */
} AnfCompilation;

typedef enum
{
  ANF_PASS_REQUIRED = 1 << 0,    /* can't be disabled */
  ANF_PASS_INTERPRETED = 1 << 1, /* runs at -O0 too */
  ANF_PASS_PER_SHAPE = 1 << 2,   /* runs again for each set of input shapes */
  ANF_PASS_UNTYPED = 1 << 3,     /* changes no type or input, so only the structure is verified */
  ANF_PASS_CPU_ONLY = 1 << 4,
  ANF_PASS_DEVICE_ONLY = 1 << 5, /* is a stage only for other devices */
  ANF_PASS_ON_REQUEST = 1 << 6,  /* is a stage only when quantising, or if it is named */
} AnfPassFlags;

typedef gboolean AnfPassFunc (const AnfCompilation *compilation, AnfRewriter *rewriter,
                              GError **error);

typedef struct
{
  guint place; /* the NN of its snapshots, which stays when passes are added */
  const char *name;
  AnfPassFunc *run;
  AnfPassFlags flags;
  const char *summary;
  gboolean (*has_work) (AnfModule *module); /* if it has none, there is no such stage */
  GPtrArray *rules; /* of AnfCustomRule, for a user's pass, in place of @run */
} AnfPass;

/* The built-in ones in their order, ending in a row without a name. pipeline.h adds the users'. */
extern const AnfPass anf_passes[];

/* It may be a user's, which lives until the pipeline next changes. */
const AnfPass *anf_pass_find (const char *name, GError **error);

/* A failure is recorded in the module and dumped. */
gboolean anf_pass_run (const AnfPass *pass, const AnfCompilation *compilation, GError **error);

/* Runs parse, infer and then the passes in @names, which ends in NULL. Those that follow
 * grad in the pipeline bring it along. */
gboolean anf_passes_run_named (const char *const *names, const AnfCompilation *compilation,
                               GError **error);

/* Dumps @module as failed with @error, and adds to the message where. @dumper may be NULL. */
void anf_passes_report_failure (AnfModule *module, AnfDumper *dumper, GError **error);
