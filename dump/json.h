/* Writing JSON, with users' text kept as text. */
#pragma once

#include "ir/graph.h"

#include <json-glib/json-glib.h>

/* With a NULL @key, these add to an array. NULL @text is null, and bytes that are not UTF-8 are
 * replaced. */
void anf_json_add_string (JsonBuilder *json, const char *key, const char *text);
void anf_json_add_integer (JsonBuilder *json, const char *key, gint64 value);
void anf_json_add_real (JsonBuilder *json, const char *key, double value);
void anf_json_add_boolean (JsonBuilder *json, const char *key, gboolean value);
void anf_json_add_ids (JsonBuilder *json, const char *key, const GPtrArray *nodes);
void anf_json_begin_array (JsonBuilder *json, const char *key);
void anf_json_begin_object (JsonBuilder *json, const char *key);
char *anf_json_to_string (JsonBuilder *json);
void anf_json_print (JsonBuilder *json);
