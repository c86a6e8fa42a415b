/* One run warms up, several are timed, and a last one counts the work and looks at the values. */
#include "debug/profile/stopwatch.h"

#include "core/host.h"
#include "core/pool.h"
#include "debug/run/plain.h"
#include "ir/cost.h"
#include "ir/ops/control.h"
#include "runtime/interpreter.h"

/* Unless a count is given, the runs end at either of these. */
#define USUAL_REPEATS 10
#define USUAL_NANOSECONDS 1000000000

typedef struct
{
  const AnfPrepared *prepared;
  AnfTensor *const *inputs;
  AnfStream *stream;
  GCancellable *cancellable;
} Subject;

static gboolean
print_nothing (const char *format, const AnfTensor *const *values, guint n_values,
               gboolean to_stderr, gpointer data)
{
  return TRUE;
}

static gboolean
ask_outer_host (gpointer data)
{
  const AnfHost *outer = data;

  return outer != NULL && outer->is_interrupted (outer->data);
}

static gboolean
run (const Subject *subject, AnfObserver *observer, GError **error)
{
  const AnfPrepared *prepared = subject->prepared;
  g_autoptr (GPtrArray) outputs = NULL;

  if (!anf_host_poll (error) || !anf_stream_begin_run (subject->stream, error))
    return FALSE;
  outputs = prepared->executor != NULL
                ? anf_executor_run_observed (prepared->executor, subject->inputs, observer, error)
                : anf_interpret_graph (prepared->module->entry, subject->inputs, observer, error);
  return anf_stream_end_run (subject->stream, outputs != NULL ? error : NULL) && outputs != NULL;
}

static AnfStopwatch *
time_run (const Subject *subject, GError **error)
{
  g_autoptr (AnfStopwatch) watch =
      anf_stopwatch_new (subject->prepared->module, subject->stream, subject->cancellable);

  return run (subject, &watch->observer, error) && anf_stopwatch_stop (watch, error)
             ? g_steal_pointer (&watch)
             : NULL;
}

/* Times */

static gint
compare_samples (gconstpointer a, gconstpointer b)
{
  return (*(const float *) a > *(const float *) b) - (*(const float *) a < *(const float *) b);
}

/* @samples has a row of @width for each run. */
static double
median_seconds (const GArray *samples, guint width, guint column)
{
  guint n_runs = samples->len / width;
  g_autofree float *sorted = g_new (float, n_runs);

  for (guint i = 0; i < n_runs; i++)
    sorted[i] = g_array_index (samples, float, (gsize) i *width + column);
  qsort (sorted, n_runs, sizeof (float), compare_samples);
  return ((double) sorted[(n_runs - 1) / 2] + sorted[n_runs / 2]) / 2e9;
}

static void
list_nodes (AnfProfile *profile, const AnfStopwatch *watch)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (profile->module);

  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfNode *node = nodes->pdata[i];
      AnfNodeProfile *entry;

      if (watch->times[node->index].n_runs == 0)
        continue;
      entry = anf_profile_add (profile, node->id);
      entry->node = node;
      entry->n_runs = watch->times[node->index].n_runs;
      g_ptr_array_add (profile->ranking, entry);
    }
}

static void
add_samples (const AnfProfile *profile, const AnfStopwatch *watch, GArray *samples)
{
  for (guint i = 0; i < profile->ranking->len; i++)
    {
      const AnfNodeProfile *entry = profile->ranking->pdata[i];
      const AnfNodeTime *time = &watch->times[entry->node->index];

      g_array_append_vals (samples, (float[]){ (float) time->own, (float) time->total }, 2);
    }
}

static gint
slowest_first (gconstpointer a, gconstpointer b)
{
  double first = (*(AnfNodeProfile *const *) a)->seconds,
         second = (*(AnfNodeProfile *const *) b)->seconds;

  return (first < second) - (first > second);
}

static void
take_medians (AnfProfile *profile, const GArray *samples)
{
  guint width = 2 * profile->ranking->len;

  for (guint i = 0; i < profile->ranking->len; i++)
    {
      AnfNodeProfile *entry = profile->ranking->pdata[i];

      entry->seconds = median_seconds (samples, width, 2 * i);
      entry->total_seconds = median_seconds (samples, width, 2 * i + 1);
      profile->seconds += entry->seconds;
    }
  g_ptr_array_sort (profile->ranking, slowest_first);
}

static gboolean
time_runs (const Subject *subject, guint n_repeats, AnfProfile *profile, GError **error)
{
  g_autoptr (GArray) samples = g_array_new (FALSE, FALSE, sizeof (float));
  g_autoptr (AnfStopwatch) warming = time_run (subject, error);
  gint64 spent = 0, fastest = G_MAXINT64;

  if (warming == NULL)
    return FALSE;
  list_nodes (profile, warming);
  do
    {
      g_autoptr (AnfStopwatch) watch = time_run (subject, error);

      if (watch == NULL)
        return FALSE;
      add_samples (profile, watch, samples);
      spent += watch->elapsed;
      profile->n_repeats++;
      if (watch->elapsed >= fastest)
        continue;
      fastest = watch->elapsed;
      g_clear_pointer (&profile->marks, g_array_unref);
      profile->marks = g_array_ref (watch->marks);
      profile->n_unmarked = watch->n_unmarked;
    }
  while (n_repeats > 0 ? profile->n_repeats < n_repeats
                       : profile->n_repeats < USUAL_REPEATS && spent < USUAL_NANOSECONDS);
  take_medians (profile, samples);
  return TRUE;
}

/* Work and values */

typedef struct
{
  AnfObserver observer;
  GCancellable *cancellable;
  AnfNodeProfile **entries; /* by node; NULL if it was not timed */
  gint64 *n_runs;
  const AnfCall *call; /* of the kernel that is running */
} Census;

static gboolean
count_run (AnfObserver *observer, const AnfNode *node, GError **error)
{
  Census *census = (Census *) observer;

  census->n_runs[node->index]++;
  return !g_cancellable_set_error_if_cancelled (census->cancellable, error);
}

static void
count_work (const Census *census, const AnfNode *node, const AnfCall *call, const AnfTensor *result)
{
  AnfNodeProfile *entry = census->entries[node->index];
  AnfTensorType type = anf_tensor_type_of (result);

  if (entry == NULL)
    return;
  entry->flops += anf_call_count_flops (
      call, call->op == &anf_op_elementwise ? anf_node_body (node) : NULL, &type);
  entry->bytes += anf_call_count_bytes (call, &type);
}

/* The timed runs have told which value is a node's last, so a loop's others cost nothing. */
static gboolean
summarize (const Census *census, const AnfNode *node, const AnfTensor *value, AnfLayout layout,
           GError **error)
{
  AnfNodeProfile *entry = census->entries[node->index];
  g_autoptr (AnfTensor) plain = NULL;

  if (entry == NULL || census->n_runs[node->index] < entry->n_runs)
    return TRUE;
  plain = anf_plain_copy (value, layout, error);
  if (plain == NULL)
    return FALSE;
  entry->summary = anf_summary_of (plain);
  entry->has_summary = TRUE;
  return TRUE;
}

static gboolean
before_kernel (AnfObserver *observer, const AnfNode *node, const AnfCall *call, GError **error)
{
  ((Census *) observer)->call = call;
  return TRUE;
}

static gboolean
after_kernel (AnfObserver *observer, const AnfNode *node, AnfTensor *result, GError **error)
{
  const Census *census = (Census *) observer;

  count_work (census, node, census->call, result);
  return summarize (census, node, result, anf_node_tensor_type (node)->layout, error);
}

/* A backward pass is the work of its Grad, as its time is. */
static AnfTensor *
evaluate (AnfObserver *observer, const AnfNode *node, const AnfCall *call, gboolean is_backward,
          GError **error)
{
  AnfTensor *result = anf_call_evaluate (call, error);

  if (result != NULL)
    count_work ((Census *) observer, is_backward ? observer->path[observer->depth - 1].node : node,
                call, result);
  return result;
}

static gboolean
define (AnfObserver *observer, const AnfNode *node, GPtrArray *items, GError **error)
{
  return items->len != 1 || node == node->graph->last
         || summarize ((Census *) observer, node, items->pdata[0], ANF_LAYOUT_PLAIN, error);
}

static gboolean
take_census (const Subject *subject, AnfProfile *profile, GError **error)
{
  g_autofree AnfNodeProfile **entries = g_new0 (AnfNodeProfile *, profile->module->n_indexes);
  g_autofree gint64 *n_runs = g_new0 (gint64, profile->module->n_indexes);
  Census census = {
    { count_run, evaluate, define, before_kernel, after_kernel },
    subject->cancellable,
    entries,
    n_runs,
  };

  for (guint i = 0; i < profile->ranking->len; i++)
    {
      AnfNodeProfile *entry = profile->ranking->pdata[i];

      entries[entry->node->index] = entry;
    }
  return run (subject, &census.observer, error);
}

AnfProfile *
anf_profile_measure (const AnfPrepared *prepared, AnfTensor *const *inputs, guint n_repeats,
                     GCancellable *cancellable, GError **error)
{
  Subject subject = { prepared, inputs, anf_device_stream (prepared->device, NULL), cancellable };
  g_autoptr (AnfProfile) profile = anf_profile_new ();
  AnfHost muted = { print_nothing, ask_outer_host, anf_host_get () },
          *outer = anf_host_exchange (&muted);
  gboolean succeeded;

  profile->module = anf_module_ref (prepared->module);
  profile->ranking = g_ptr_array_new ();
  profile->device = prepared->device;
  profile->is_interpreted = prepared->executor == NULL;
  profile->n_threads = anf_pool_get_threads ();
  succeeded =
      time_runs (&subject, n_repeats, profile, error) && take_census (&subject, profile, error);
  anf_host_exchange (outer);
  return succeeded ? g_steal_pointer (&profile) : NULL;
}
