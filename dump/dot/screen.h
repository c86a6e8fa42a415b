/* Makes DOT text fit for cgraph's parser, which has no limits, drops a whole graph that is cut
 * short, and forgets names that start with '%'. */
#pragma once

#include "ir/graph.h"

typedef struct
{
  GString *text;         /* for cgraph, with everything on the line where it was */
  gboolean is_mindspore; /* whose labels are not escaped */

  /*< private >*/
  GStringChunk *strings;
  GPtrArray *labels; /* that were taken out of the text */
  GHashTable *lines; /* name -> the line that first has it */
} AnfScreened;

/* What is wrong but can be got over becomes a warning of @module. */
AnfScreened *anf_screen_dot (const char *text, gsize length, AnfModule *module, GError **error);
void anf_screened_free (AnfScreened *screened);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfScreened, anf_screened_free)

/* What the file had for a name or a value that cgraph gives. @is_html may be NULL. */
const char *anf_screened_restore (const AnfScreened *screened, const char *string,
                                  gboolean *is_html);

/* Where the file first has a name that cgraph gives, or 0. */
guint anf_screened_line (const AnfScreened *screened, const char *name);
