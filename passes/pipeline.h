/* The process's pipeline: the built-in passes with the users' among them, and what is switched off.
 * A change makes a new one, so a compilation keeps the one that it began with. */
#pragma once

#include "passes/pass.h"

/* Immutable and shared. */
typedef struct
{
  GPtrArray *passes; /* of AnfPass, in order */
  GStrv disabled;
  guint64 most_rewrites;
} AnfPipeline;

/* A reference to the current one. */
AnfPipeline *anf_pipeline_get (void);
AnfPipeline *anf_pipeline_ref (AnfPipeline *pipeline);
void anf_pipeline_unref (AnfPipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfPipeline, anf_pipeline_unref)

gboolean anf_pipeline_is_current (const AnfPipeline *pipeline);
gboolean anf_pipeline_has_custom_passes (const AnfPipeline *pipeline);
const AnfPass *anf_pipeline_find (const AnfPipeline *pipeline, const char *name, GError **error);

/* For a fingerprint: @names, which the caller runs or skips, and all that is not built in. */
char *anf_pipeline_describe (const AnfPipeline *pipeline, const char *const *names);

/* Checks that these passes can be disabled. @names ends in NULL, or is NULL. */
gboolean anf_passes_check_disabled (const char *const *names, GError **error);

/* Sets what the programs of this process leave out. @most_rewrites may be ANF_NO_REWRITE_LIMIT. */
gboolean anf_pipeline_restrict (const char *const *disabled, guint64 most_rewrites, GError **error);

/* If there is a limit, says on stderr where it took hold. */
void anf_rewrite_limit_report (const AnfRewriteLimit *limit);
