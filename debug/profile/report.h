/* A profile that was measured, for people, for scripts and for Perfetto. */
#pragma once

#include "debug/profile/profile.h"
#include "dump/json.h"

/* The slowest nodes, without a newline at the end. */
char *anf_profile_tabulate (const AnfProfile *profile);

/* Adds an object, as a record has it. */
void anf_profile_add_json (const AnfProfile *profile, JsonBuilder *json);

/* In the Trace Event format. */
char *anf_profile_spell_trace (const AnfProfile *profile);
gboolean anf_profile_write_trace (const AnfProfile *profile, const char *path, GError **error);

/* Writes the record and the trace beside the file @snapshot, and returns the record's path. As with
 * snapshots, trouble only gives a warning, and then NULL. */
char *anf_profile_record (const AnfProfile *profile, const char *snapshot);

/* The file beside @snapshot that ends in @suffix. */
char *anf_profile_path (const char *snapshot, const char *suffix);

/* Its op, or the graph that it calls. */
const char *anf_node_profile_op (const AnfNodeProfile *entry);

/* Adds the members that tell which node it is. */
void anf_node_profile_add_identity (const AnfNodeProfile *entry, JsonBuilder *json);
