/* Work on another thread, whose result is dropped if something newer is wanted by then. */
#pragma once

#include <gio/gio.h>

typedef struct
{
  /* On another thread. It finds its input in @data, and leaves its result there. */
  void (*run) (gpointer data, GCancellable *cancellable);

  /* On the main thread, unless the job was cancelled. It may steal from @data. */
  void (*finish) (gpointer owner, gpointer data);
  GDestroyNotify free;
} AnfJobKind;

/* Takes @data, and cancels the job that @slot had. The slot is NULL while none is running. Its
 * owner must cancel it when it is disposed. */
void anf_job_start (GCancellable **slot, const AnfJobKind *kind, gpointer owner, gpointer data);
void anf_job_cancel (GCancellable **slot);
