#include "debug/run/guard.h"

#include "core/error.h"
#include "core/host.h"
#include "core/text.h"
#include "ir/ops/control.h"
#include "runtime/interpreter.h"

#include <math.h>
#include <unistd.h>

#define MOST_VALUES_PRINTED 1000
#define MEMORY_POLL_INTERVAL (5 * G_TIME_SPAN_MILLISECOND)

/* The outermost loop that has made the most trips, or NULL. */
static const AnfVisit *
find_longest_loop (const AnfObserver *observer)
{
  const AnfVisit *longest = NULL;

  for (const AnfVisit *visit = observer->path; visit < observer->path + observer->depth; visit++)
    if (visit->trip > (longest != NULL ? longest->trip : -1))
      longest = visit;
  return longest;
}

static gint64
measure_resident_bytes (void)
{
  g_autofree char *pages = NULL;
  char *second;

  if (!g_file_get_contents ("/proc/self/statm", &pages, NULL, NULL))
    return 0;
  g_ascii_strtoll (pages, &second, 10);
  return g_ascii_strtoll (second, NULL, 10) * sysconf (_SC_PAGESIZE);
}

/* A While that stacks large rows would fill the memory long before it passes the other limits. */
static gboolean
has_outgrown_memory (AnfGuard *guard)
{
  const AnfObserver *observer = &guard->observer;
  const AnfVisit *visit = observer->depth > 0 ? &observer->path[observer->depth - 1] : NULL;
  gint64 resident;

  if (visit == NULL || anf_node_op (visit->node) != &anf_op_while || visit->trip < 1
      || g_get_monotonic_time () < guard->next_poll)
    return FALSE;
  resident = measure_resident_bytes ();
  if (guard->next_poll == 0)
    guard->first_resident_bytes = resident;
  guard->next_poll = g_get_monotonic_time () + MEMORY_POLL_INTERVAL;
  return (resident - guard->first_resident_bytes) / 1000000 > guard->options->loop_megabytes;
}

static gboolean
keep_within_limits (AnfObserver *observer, const AnfNode *node, GError **error)
{
  AnfGuard *guard = (AnfGuard *) observer;
  const AnfRunOptions *options = guard->options;

  if (g_cancellable_set_error_if_cancelled (options->cancellable, error))
    return FALSE;
  if (observer->n_trips > options->most_trips)
    g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                 "its loops were stopped after %" G_GINT64_FORMAT
                 " iteration%s in all; if they need more, raise --max-iterations",
                 options->most_trips, anf_plural (options->most_trips));
  else if (observer->n_trips > 0 && node == node->graph->last
           && find_longest_loop (observer) != NULL && g_get_monotonic_time () > guard->deadline)
    g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                 "it was stopped in a loop after %g s; if it needs more, raise --timeout",
                 options->loop_seconds);
  else if (node == node->graph->last && has_outgrown_memory (guard))
    g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                 "it was stopped in a loop after taking %" G_GINT64_FORMAT
                 " MB more memory; if it needs more, raise --max-memory",
                 options->loop_megabytes);
  else
    return TRUE;
  guard->is_endless = TRUE;
  return FALSE;
}

static void
clear_result (gpointer result)
{
  anf_tensor_unref (((AnfResult *) result)->tensor);
}

void
anf_guard_init (AnfGuard *guard, const AnfRunOptions *options)
{
  *guard =
      (AnfGuard){ { keep_within_limits }, options, g_array_new (FALSE, FALSE, sizeof (AnfResult)) };
  g_array_set_clear_func (guard->results, clear_result);
}

void
anf_guard_clear (AnfGuard *guard)
{
  g_clear_pointer (&guard->results, g_array_unref);
  g_clear_error (&guard->failure);
}

static gboolean
collect_printed (const char *format, const AnfTensor *const *values, guint n_values,
                 gboolean to_stderr, gpointer data)
{
  AnfGuard *guard = data;

  for (guint i = 0; i < n_values && guard->results->len < MOST_VALUES_PRINTED; i++)
    {
      AnfResult result = { guard->observer.node, i, anf_tensor_copy (values[i], NULL) };

      if (result.tensor == NULL)
        return FALSE;
      g_array_append_val (guard->results, result);
    }
  return TRUE;
}

/* A Grad's way back visits no nodes, but asks this. */
static gboolean
is_cancelled (gpointer guard)
{
  return g_cancellable_is_cancelled (((AnfGuard *) guard)->options->cancellable);
}

static AnfHost *
begin (AnfGuard *guard, AnfHost *host)
{
  *host = (AnfHost){ collect_printed, is_cancelled, guard };
  guard->deadline =
      g_get_monotonic_time () + (gint64) (MIN (guard->options->loop_seconds, 1e9) * G_USEC_PER_SEC);
  return anf_host_exchange (host);
}

static gboolean
end (AnfGuard *guard, AnfHost *before, const AnfModule *module, GPtrArray *outputs, GError **error)
{
  anf_host_exchange (before);
  for (guint i = 0; outputs != NULL && guard->failure == NULL && i < outputs->len; i++)
    g_array_append_val (guard->results, ((AnfResult){ module->entry->last, i,
                                                      anf_tensor_ref (outputs->pdata[i]) }));
  return !g_cancellable_set_error_if_cancelled (guard->options->cancellable, error);
}

gboolean
anf_guard_interpret (AnfGuard *guard, const AnfModule *module, GPtrArray *inputs, GError **error)
{
  AnfHost host, *before = begin (guard, &host);
  g_autoptr (GPtrArray) outputs = anf_interpret_graph (module->entry, (AnfTensor **) inputs->pdata,
                                                       &guard->observer, &guard->failure);

  return end (guard, before, module, outputs, error);
}

gboolean
anf_guard_execute (AnfGuard *guard, const AnfModule *module, AnfExecutor *executor,
                   AnfDevice device, GPtrArray *inputs, GError **error)
{
  AnfStream *stream = anf_device_stream (device, NULL);
  AnfHost host, *before = begin (guard, &host);
  g_autoptr (GPtrArray) outputs = NULL;

  if (anf_stream_begin_run (stream, &guard->failure))
    {
      outputs = anf_executor_run_observed (executor, (AnfTensor **) inputs->pdata, &guard->observer,
                                           &guard->failure);
      if (anf_stream_end_run (stream, outputs != NULL ? &guard->failure : NULL) && outputs != NULL)
        anf_tensors_move (outputs, ANF_CPU, &guard->failure);
    }
  return end (guard, before, module, outputs, error);
}

gboolean
anf_guard_stop (GError **error)
{
  return anf_fail (error, ANF_ERROR_INTERRUPTED, "the run was stopped");
}

AnfFinding *
anf_guard_report_failure (const AnfGuard *guard, const AnfSnapshot *snapshot)
{
  const AnfObserver *observer = &guard->observer;
  const AnfVisit *loop = guard->is_endless ? find_longest_loop (observer) : NULL;
  AnfFinding *finding =
      guard->is_endless
          ? anf_finding_new (ANF_FINDING_ENDLESS, snapshot, "%s does not end", snapshot->stage)
          : anf_finding_new (ANF_FINDING_FAILURE, snapshot, "%s fails to run", snapshot->stage);
  guint depth = loop != NULL ? loop - observer->path : observer->depth;

  /* A node that applies graphs may fail while it is on the path itself. */
  if (loop == NULL && depth > 0 && observer->path[depth - 1].node == observer->node)
    depth--;
  finding->detail = g_strdup (guard->failure->message);
  anf_finding_blame (finding, loop != NULL ? loop->node : observer->node, observer->path, depth);
  return finding;
}

gboolean
anf_guards_agree (const AnfGuard *expected, const AnfGuard *actual, const AnfResult **wrong,
                  double *largest)
{
  const AnfResult *first = NULL;
  double most = 0;

  for (guint i = 0; first == NULL && i < actual->results->len; i++)
    {
      const AnfResult *result = &g_array_index (actual->results, AnfResult, i);
      AnfDeviation deviation = { .types_differ = TRUE };

      if (i < expected->results->len)
        deviation = anf_deviation_of (g_array_index (expected->results, AnfResult, i).tensor,
                                      result->tensor, actual->options->tolerance);
      most = MAX (most, deviation.types_differ ? INFINITY : deviation.relative);
      first = anf_deviation_is_tolerable (&deviation) ? NULL : result;
    }
  if (wrong != NULL)
    *wrong = first;
  if (largest != NULL)
    *largest = most;
  return first == NULL && actual->failure == NULL && expected->results->len == actual->results->len;
}

void
anf_guards_blame_result (const AnfGuard *expected, const AnfGuard *actual, AnfFinding *finding)
{
  const AnfResult *wrong;

  anf_guards_agree (expected, actual, &wrong, NULL);
  if (wrong != NULL)
    anf_finding_blame (finding, wrong->reader, NULL, 0);
  if (expected->results->len != actual->results->len)
    finding->detail = g_strdup_printf ("it prints and returns %u values instead of %u",
                                       actual->results->len, expected->results->len);
  else if (wrong != NULL)
    anf_finding_compare (
        finding,
        g_array_index (expected->results, AnfResult, wrong - (AnfResult *) actual->results->data)
            .tensor,
        wrong->tensor, actual->options->tolerance);
}
