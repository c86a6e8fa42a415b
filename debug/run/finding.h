/* A fault that running a dump has shown, in words that outlive the snapshots. */
#pragma once

#include "debug/run/deviation.h"
#include "debug/run/summary.h"
#include "dump/folder.h"
#include "runtime/observer.h"

typedef enum
{
  ANF_FINDING_REWRITE, /* a stage changes the result */
  ANF_FINDING_KERNEL,  /* a real kernel is not the reference's equal */
  ANF_FINDING_MEMORY,  /* two buffers overlap, or a value is overwritten */
  ANF_FINDING_NAN,
  ANF_FINDING_INVALID, /* a snapshot can't be read or verified, or records a failed compilation */
  ANF_FINDING_FAILURE, /* it fails as it runs */
  ANF_FINDING_ENDLESS, /* its loops pass a limit */
} AnfFindingKind;

/* "rewrite", as JSON has it. */
const char *anf_finding_kind_name (AnfFindingKind kind);

/* A node, named for people. */
typedef struct
{
  char *id;
  char *summary;        /* "%5(a) = Sub(%0, %4) : f32[]" */
  char *source;         /* "net.py:12", or NULL */
  char *code;           /* that line, or NULL */
  gboolean is_gradient; /* of that line */
  GPtrArray *lines;     /* all its source lines, each as "net.py:12" and then its code or NULL */
  gint64 trip;          /* of a loop in a path, from 0; else -1 */
} AnfWitness;

typedef struct
{
  AnfFindingKind kind;
  const AnfSnapshot *snapshot;
  char *stage;    /* that of @snapshot, or the one in which a compilation failed */
  char *headline; /* "fold_batchnorm changes the result" */
  char *detail;   /* an error or an explanation, of any number of lines; or NULL */

  AnfWitness *node;     /* in @snapshot; NULL if no one node is at fault */
  AnfWitness *replaced; /* what it should equal, in the snapshot before; or NULL */
  AnfWitness *other;    /* whose memory it shares, or NULL */
  gboolean stands_in;   /* @node is as it was, and only has the readers of @replaced now */
  GPtrArray *path;  /* of AnfWitness: the calls, branches and loops around it, outermost first */
  char *rule;       /* that made it, or NULL */
  char *rule_stage; /* which that rule belongs to */
  char *kernel;     /* that ran it, or NULL */

  gboolean has_values;
  AnfSummary expected, actual; /* a NaN has only the second */
  AnfDeviation deviation;
  GArray *args; /* of AnfSummary, for a NaN */
} AnfFinding;

void anf_finding_free (AnfFinding *finding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfFinding, anf_finding_free)

/* Whose source lines tell the user where to look. May be NULL. */
const AnfWitness *anf_finding_get_site (const AnfFinding *finding);

/* All but the headline, as pairs of a label and a text that may have several lines. It ends in
 * NULL. */
GStrv anf_finding_list_facts (const AnfFinding *finding);

/* For those who find. */

AnfFinding *anf_finding_new (AnfFindingKind kind, const AnfSnapshot *snapshot, const char *format,
                             ...) G_GNUC_PRINTF (3, 4);

/* NULL for a NULL @node. */
AnfWitness *anf_witness_new (const AnfNode *node);

/* Names @node, which may be NULL, with the rule that made it and the @depth visits around it. */
void anf_finding_blame (AnfFinding *finding, const AnfNode *node, const AnfVisit *path,
                        guint depth);

/* Undoes that. */
void anf_finding_acquit (AnfFinding *finding);
void anf_finding_compare (AnfFinding *finding, const AnfTensor *expected, const AnfTensor *actual,
                          double tolerance);
