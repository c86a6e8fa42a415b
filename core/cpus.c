#include "core/cpus.h"

#include <sched.h>

static char *
read_setting (const char *folder, const char *name)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  char *text = NULL;

  return g_file_get_contents (path, &text, NULL, NULL) ? text : g_strdup ("");
}

/* Version 2 has both numbers in one file, and version 1 a file for each. */
static guint
read_limit (const char *folder)
{
  g_autofree char *both = read_setting (folder, "cpu.max");
  g_autofree char *old_quota = read_setting (folder, "cpu.cfs_quota_us");
  g_autofree char *old_period = read_setting (folder, "cpu.cfs_period_us");
  g_autofree char *numbers = g_strjoin (" ", both, old_quota, old_period, NULL);
  char *rest;
  gint64 quota = g_ascii_strtoll (numbers, &rest, 10), period = g_ascii_strtoll (rest, NULL, 10);

  return quota > 0 && period > 0 ? (guint) MIN ((quota - 1) / period + 1, G_MAXUINT) : G_MAXUINT;
}

/* A group's ancestors limit it too. In a container, only some of them are mounted. */
static guint
read_least_limit (const char *mount, const char *group)
{
  g_autofree char *path = g_strdup (group);
  guint least = G_MAXUINT;

  for (char *end = path + strlen (path); end != NULL; end = strrchr (path, '/'))
    {
      g_autofree char *folder = NULL;
      guint limit;

      *end = '\0';
      folder = g_build_filename (mount, path, NULL);
      limit = read_limit (folder);
      least = MIN (least, limit);
    }
  return least;
}

guint
anf_cpus_read_quota (const char *cgroups, const char *root)
{
  g_auto (GStrv) lines = g_strsplit (cgroups, "\n", -1);
  guint least = G_MAXUINT;

  for (char **line = lines; *line != NULL; line++)
    {
      g_auto (GStrv) fields = g_strsplit (*line, ":", 3);
      g_auto (GStrv) controllers =
          g_strv_length (fields) == 3 ? g_strsplit (fields[1], ",", -1) : NULL;
      g_autofree char *mount = NULL;
      guint limit;

      if (controllers == NULL
          || (*controllers != NULL && !g_strv_contains ((const char *const *) controllers, "cpu")))
        continue;
      mount = g_build_filename (root, *controllers != NULL ? "cpu" : NULL, NULL);
      limit = read_least_limit (mount, fields[2]);
      least = MIN (least, limit);
    }
  return least;
}

guint
anf_cpus_count_usable (void)
{
  g_autofree char *cgroups = read_setting ("/proc/self", "cgroup");
  guint quota = anf_cpus_read_quota (cgroups, "/sys/fs/cgroup");
  cpu_set_t allowed;
  guint count = sched_getaffinity (0, sizeof allowed, &allowed) == 0 ? (guint) CPU_COUNT (&allowed)
                                                                     : g_get_num_processors ();

  return MIN (count, quota);
}
