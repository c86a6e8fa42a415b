/* Profiling a snapshot as it is, without compiling it again. */
#include "debug/profile/profile.h"

#include "core/error.h"
#include "debug/run/runnable.h"

/* Under the limits on loops. The runs that follow do the same, so they need none. */
static gboolean
try_out (const AnfPrepared *prepared, GPtrArray *inputs, const AnfRunOptions *options,
         GError **error)
{
  g_auto (AnfGuard) guard;

  anf_guard_init (&guard, options);
  if (prepared->executor != NULL ? !anf_guard_execute (&guard, prepared->module, prepared->executor,
                                                       prepared->device, inputs, error)
                                 : !anf_guard_interpret (&guard, prepared->module, inputs, error))
    return FALSE;
  if (guard.failure != NULL)
    g_propagate_error (error, g_error_copy (guard.failure));
  return guard.failure == NULL;
}

/* Returns the inputs. It fails as the functions of runnable.h do. */
static GPtrArray *
prepare (const AnfSnapshot *snapshot, const AnfRunOptions *options, AnfPrepared *prepared,
         AnfFinding **finding, GError **error)
{
  g_autoptr (GPtrArray) inputs = NULL;

  prepared->module = anf_runnable_load (snapshot, NULL, finding, error);
  if (prepared->module != NULL)
    inputs = anf_runnable_collect_inputs (prepared->module, options, error);
  if (inputs == NULL || !anf_runnable_check_inputs (prepared->module, inputs, error))
    return NULL;
  if (!anf_runnable_is_planned (prepared->module))
    return g_steal_pointer (&inputs);
  prepared->device = anf_runnable_device (prepared->module);
  prepared->executor = anf_runnable_new_executor (snapshot, prepared->module, prepared->device,
                                                  inputs, finding, error);
  return prepared->executor != NULL ? g_steal_pointer (&inputs) : NULL;
}

AnfProfile *
anf_profile_snapshot (const AnfSnapshot *snapshot, const AnfRunOptions *options, GError **error)
{
  g_auto (AnfPrepared) prepared = { .device = ANF_CPU };
  g_autoptr (AnfFinding) finding = NULL;
  g_autoptr (GPtrArray) inputs = prepare (snapshot, options, &prepared, &finding, error);

  if (finding != NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%s%s%s", finding->headline,
                          finding->detail != NULL ? ": " : "",
                          finding->detail != NULL ? finding->detail : "");
  return inputs != NULL && try_out (&prepared, inputs, options, error) ? anf_profile_measure (
             &prepared, (AnfTensor **) inputs->pdata, 0, options->cancellable, error)
                                                                       : NULL;
}
