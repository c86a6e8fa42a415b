#include "core/error.h"

#include "core/progress.h"
#include "core/text.h"

#include <stdio.h>

static const char *speaker = "anfora";

GQuark
anf_error_quark (void)
{
  return g_quark_from_static_string ("anf-error-quark");
}

void
anf_warn_as (const char *program)
{
  speaker = program;
}

void
anf_warn (const char *format, ...)
{
  g_autofree char *message = NULL;
  g_autofree char *printable = NULL;
  va_list args;

  va_start (args, format);
  message = g_strdup_vprintf (format, args);
  va_end (args);
  printable = anf_text_printable (message);
  anf_progress_wipe ();
  fprintf (stderr, "%s: warning: %s\n", speaker, printable);
}
