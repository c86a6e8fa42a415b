/* What tests may read of the double's work. */
#include "double.h"

#include <stdio.h>

static struct
{
  const char *name;
  gint64 value;
} counts[] = {
  { "allocations" }, { "compilations" },   { "copies" },   { "downloaded_bytes" }, { "downloads" },
  { "fills" },       { "heuristics" },     { "launches" }, { "products" },         { "refusals" },
  { "syncs" },       { "uploaded_bytes" }, { "uploads" },
};

static gint64 *
find_count (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++)
    if (g_str_equal (counts[i].name, name))
      return &counts[i].value;
  g_error ("the CUDA double doesn't count %s", name);
}

void
count (const char *name, gint64 amount)
{
  LOCK_DOUBLE ();

  *find_count (name) += amount;
}

gint64
cuda_double_count (const char *name)
{
  LOCK_DOUBLE ();

  return *find_count (name);
}

__attribute__ ((destructor)) static void
write_counts (void)
{
  const char *path = g_getenv ("CUDA_DOUBLE_COUNTS");
  FILE *file = path != NULL ? fopen (path, "a") : NULL;

  if (file == NULL)
    return;
  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++)
    fprintf (file, "%s\"%s\": %" G_GINT64_FORMAT, i == 0 ? "{" : ", ", counts[i].name,
             counts[i].value);
  fputs ("}\n", file);
  fclose (file);
}
