/* How many threads can run at once. */
#pragma once

#include <glib.h>

/* The CPUs of the process's affinity, but no more than its cgroups' quota is worth. */
guint anf_cpus_count_usable (void);

/* That quota, rounded up, or G_MAXUINT. @cgroups is the text of /proc/self/cgroup, and @root is
 * where they are mounted. */
guint anf_cpus_read_quota (const char *cgroups, const char *root);
