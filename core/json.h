/* JSON, read a token at a time. Unlike a tree, this shows repeated keys, keeps NULs in strings and
 * integers exact, and limits nesting. Functions that return FALSE leave the cursor at the fault. */
#pragma once

#include <glib.h>

/* Valid UTF-8. */
typedef struct
{
  const char *next, *end;
} AnfJson;

/* Skips blanks, and then @token if it is there. */
gboolean anf_json_accept (AnfJson *json, const char *token);
gboolean anf_json_is_done (AnfJson *json);

/* Replaces the contents of @out. */
gboolean anf_json_read_string (AnfJson *json, GString *out);

/* A list of integers that are not negative. It counts them all, and stores the first @most. */
gboolean anf_json_read_sizes (AnfJson *json, gint64 *sizes, guint most, guint *count);
gboolean anf_json_skip_value (AnfJson *json);

void anf_json_append_string (GString *out, const GString *text);
