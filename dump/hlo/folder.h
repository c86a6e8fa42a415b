/* What the name of a file in one of XLA's dump folders says. docs/xla.md lists the forms. */
#pragma once

#include "dump/producer.h"

/* In the order that they are listed. */
typedef enum
{
  ANF_HLO_FIRST,    /* before_optimizations */
  ANF_HLO_NUMBERED, /* after a pass, or a step of one */
  ANF_HLO_LAST,     /* after_optimizations */
  ANF_HLO_ASIDE,    /* written at a moment that its name doesn't tell */
} AnfHloMoment;

typedef struct
{
  const AnfListedFile *listed;
  AnfSnapshot *snapshot;
  AnfHloMoment moment;
  char *owner;  /* its path up to the module's number, which a timestamp makes unique */
  char *module; /* the name; empty if XLA left it out, to keep the file's name short */
} AnfHloFile;

/* Adds the snapshots of @files, which are AnfHloFiles, to @dump: a compilation for each module. */
void anf_hlo_link (AnfDump *dump, GPtrArray *files);
