/* Each candidate is written as a dump and hunted through, so what is left in the end is sure to
 * show the fault to the same command. */
#include "debug/reduce/reduce.h"

#include "core/error.h"
#include "core/file.h"
#include "core/progress.h"
#include "debug/reduce/freeze.h"
#include "debug/reduce/region.h"
#include "debug/run/runnable.h"
#include "ir/build.h"
#include "passes/pass.h"

#include <glib/gstdio.h>

/* Of a graph that ran many times, the values of so many runs are tried. */
#define MOST_RUNS_TRIED 32

/* A case with no more nodes than this is left as the dump had them. */
#define FEW_NODES 4

/* A loop that has been frozen may never end, and is stopped at so many trips beyond the case's. */
#define SPARE_TRIPS 1000

typedef struct
{
  const AnfFinding *finding;
  AnfRunOptions options; /* for the candidates, which record their inputs */
  const char *scratch;
  const char *pass;  /* that is to blame, or NULL if no rewrite is */
  AnfRecord *record; /* of the snapshot that is cut: the one before a rewrite */
  AnfModule *faulty;

  AnfCase best;
  guint n_tried;
  gboolean is_from_pass;
  gboolean is_freezing; /* which may bring faults of its own */
  GError *failure;      /* that ends the search */
} Reducer;

static gboolean
is_same_node (const AnfWitness *a, const AnfWitness *b)
{
  return a != NULL && b != NULL && g_str_equal (a->id, b->id);
}

static gboolean
shows_the_fault (const Reducer *reducer, const AnfCase *candidate, const AnfFinding *found)
{
  const AnfFinding *wanted = reducer->finding;

  if (found == NULL || found->kind != wanted->kind
      || (candidate->after != NULL && found->snapshot->previous == NULL))
    return FALSE;
  if (reducer->pass != NULL && (!reducer->is_freezing || reducer->is_from_pass))
    return wanted->rule == NULL || found->rule == NULL || g_str_equal (wanted->rule, found->rule);
  return wanted->node == NULL || is_same_node (found->node, wanted->node)
         || is_same_node (found->other, wanted->node)
         || (wanted->kind == ANF_FINDING_MEMORY && !reducer->is_freezing);
}

static gboolean
is_large (const Reducer *reducer)
{
  return anf_case_count_nodes (&reducer->best) > FEW_NODES;
}

/* Takes the modules, and keeps them if they show the fault. */
static gboolean
try_case (Reducer *reducer, AnfModule *before, AnfModule *after)
{
  const AnfSnapshot *snapshot = reducer->finding->snapshot;
  g_auto (AnfCase) candidate = { before, after, reducer->pass, MAX (snapshot->place, 1) };
  g_autoptr (AnfDump) dump = NULL;
  g_autoptr (AnfVerdict) verdict = NULL;

  anf_case_empty_folder (reducer->scratch);
  if (before == NULL || reducer->failure != NULL
      || g_cancellable_set_error_if_cancelled (reducer->options.cancellable, &reducer->failure)
      || !anf_case_write (&candidate, reducer->scratch, &reducer->failure))
    return FALSE;
  anf_progress_show (0, 0, "reducing: case %u, of %u nodes", ++reducer->n_tried,
                     anf_case_count_nodes (&candidate));
  dump = anf_dump_open (reducer->scratch, &reducer->failure);
  if (dump != NULL)
    verdict = (reducer->finding->kind == ANF_FINDING_NAN ? anf_find_nan : anf_bisect) (
        dump, &reducer->options, NULL);
  if (verdict == NULL || !shows_the_fault (reducer, &candidate, verdict->finding))
    return FALSE;
  anf_case_clear (&reducer->best);
  reducer->best = candidate;
  candidate = (AnfCase){ 0 };
  return TRUE;
}

static GPtrArray *
list_recorded_inputs (const AnfModule *module)
{
  GPtrArray *inputs = g_ptr_array_new ();

  for (guint i = 0; i < module->entry->parameters->len; i++)
    g_ptr_array_add (inputs, anf_graph_parameter (module->entry, i)->value);
  return inputs;
}

static AnfModule *
apply_pass (const char *name, const AnfModule *module)
{
  g_autoptr (AnfModule) result = anf_module_copy (module);
  g_autoptr (GPtrArray) inputs = list_recorded_inputs (module);
  AnfCompilation compilation = { result, &anf_cpu_backend, .inputs = (AnfTensor **) inputs->pdata };

  if (!anf_passes_run_named ((const char *[]){ NULL }, &compilation, NULL))
    return NULL;
  compilation.keeps_lineage = TRUE;
  return anf_pass_run (anf_pass_find (name, NULL), &compilation, NULL) && result->events->len > 0
             ? g_steal_pointer (&result)
             : NULL;
}

/* @twin is the same part of the faulty snapshot. Without it, the pass is run on @cut, if one is to
 * blame. */
static gboolean
try_cut (Reducer *reducer, const AnfCut *cut, const AnfCut *twin)
{
  g_autoptr (AnfModule) module = anf_cut_make (cut);
  AnfModule *after = NULL;

  if (module == NULL)
    return FALSE;
  if (reducer->pass != NULL)
    after = twin != NULL ? anf_cut_make (twin) : apply_pass (reducer->pass, module);
  else if (anf_runnable_is_planned (module))
    after = anf_module_ref (module);
  return (after != NULL || reducer->pass == NULL)
         && try_case (reducer, g_steal_pointer (&module), after);
}

/* The iteration that the finding names comes first, and then the last and the first ones. */
static gboolean
try_runs (Reducer *reducer, AnfCut *cut, AnfCut *twin)
{
  const GPtrArray *path = reducer->finding->path;
  const GPtrArray *begun =
      reducer->record->values[(cut->graph->parameters->len > 0 ? anf_graph_parameter (cut->graph, 0)
                                                               : cut->graph->first)
                                  ->index];
  guint n_runs = begun != NULL ? begun->len : 1, named = 0;

  for (guint i = 0; i < path->len; i++)
    if (((AnfWitness *) path->pdata[i])->trip >= 0)
      named = ((AnfWitness *) path->pdata[i])->trip;
  for (guint i = 0; i < MIN (n_runs + 2, MOST_RUNS_TRIED); i++)
    {
      cut->run = i == 0 ? MIN (named, n_runs - 1) : i == 1 ? n_runs - 1 : i - 2;
      if (twin != NULL)
        twin->run = cut->run;
      if ((i == 0 || n_runs > 1) && try_cut (reducer, cut, twin))
        return TRUE;
    }
  return FALSE;
}

typedef gboolean TryFunc (Reducer *reducer, GPtrArray *nodes, guint start, guint end,
                          gconstpointer data);

/* Takes ever smaller stretches out of @nodes, where @try_without succeeds. */
static void
try_stretches (Reducer *reducer, GPtrArray *nodes, TryFunc *try_without, gconstpointer data)
{
  for (guint stretch = (nodes->len + 1) / 2; stretch > 0;
       stretch = stretch > 1 ? (stretch + 1) / 2 : 0)
    for (guint end = nodes->len, start; end > 0; end = start)
      {
        start = end - MIN (end, stretch);
        if (try_without (reducer, nodes, start, end, data))
          g_ptr_array_remove_range (nodes, start, end - start);
      }
}

static gboolean
try_leaving_out (Reducer *reducer, GPtrArray *nodes, guint start, guint end, gconstpointer whole)
{
  g_autoptr (GHashTable) kept = g_hash_table_new (NULL, NULL);
  AnfCut cut = *(const AnfCut *) whole;

  for (guint i = 0; i < nodes->len; i++)
    if (i < start || i >= end)
      g_hash_table_add (kept, nodes->pdata[i]);
  cut.kept = kept;
  cut.outputs = cut.inputs = NULL;
  return g_hash_table_size (kept) > 0 && try_cut (reducer, &cut, NULL);
}

/* The nodes that @cut keeps show the fault. */
static void
shrink (Reducer *reducer, const AnfCut *cut)
{
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();

  anf_graph_foreach_node (cut->graph, node)
    if (g_hash_table_contains (cut->kept, node))
      g_ptr_array_add (nodes, node);
  try_stretches (reducer, nodes, try_leaving_out, cut);
}

static gboolean
try_freezing (Reducer *reducer, GPtrArray *nodes, guint start, guint end, gconstpointer record)
{
  g_autoptr (GPtrArray) chosen = g_ptr_array_new ();
  g_auto (AnfCase) frozen = { NULL };

  for (guint i = start; i < end; i++)
    g_ptr_array_add (chosen, nodes->pdata[i]);
  frozen.before = anf_freeze (reducer->best.before, record, chosen);
  if (anf_case_count_nodes (&frozen) == anf_case_count_nodes (&reducer->best))
    return TRUE;
  frozen.after = reducer->is_from_pass ? apply_pass (reducer->pass, frozen.before)
                                       : anf_freeze (reducer->best.after, record, chosen);
  return (frozen.after != NULL || !reducer->is_from_pass)
         && try_case (reducer, g_steal_pointer (&frozen.before), g_steal_pointer (&frozen.after));
}

static AnfModule *
ref_or_null (AnfModule *module)
{
  return module != NULL ? anf_module_ref (module) : NULL;
}

/* A cut takes the graphs of a node whole. This reaches into them. */
static void
freeze (Reducer *reducer)
{
  AnfCase *best = &reducer->best;
  g_auto (AnfCase) whole = { anf_module_ref (best->before), ref_or_null (best->after) };
  g_autoptr (AnfRecord) record =
      anf_record_new (reducer->finding->snapshot, whole.before, &reducer->options);
  g_autoptr (GPtrArray) inputs = list_recorded_inputs (whole.before);
  g_autoptr (GPtrArray) nodes =
      anf_freeze_list_nodes (record, reducer->is_from_pass ? NULL : whole.after);
  gint64 most_trips = reducer->options.most_trips;

  /* A loop that never ends, whatever is left of it, would tell nothing. */
  if (!anf_record_run (record, NULL, inputs, NULL)
      || (reducer->finding->kind == ANF_FINDING_ENDLESS && record->guard.failure != NULL))
    return;
  reducer->is_freezing = TRUE;
  reducer->options.most_trips = MIN (most_trips, record->guard.observer.n_trips + SPARE_TRIPS);
  try_stretches (reducer, nodes, try_freezing, record);
  reducer->options.most_trips = most_trips;
  if (try_case (reducer, anf_module_ref (best->before), ref_or_null (best->after)))
    return;
  anf_case_clear (best);
  best->before = g_steal_pointer (&whole.before);
  best->after = g_steal_pointer (&whole.after);
}

/* Tries @first and @second, of one graph; or without them, all of @graph. */
static gboolean
try_and_shrink (Reducer *reducer, const AnfGraph *graph, const AnfNode *first,
                const AnfNode *second)
{
  g_autoptr (GHashTable) kept = g_hash_table_new (NULL, NULL);
  AnfCut cut = { graph, kept, .record = reducer->record };

  for (AnfNode *node = graph->first; node != graph->last; node = node->next)
    if (node->kind == ANF_NODE_CNODE && (first == NULL || node == first || node == second))
      g_hash_table_add (kept, node);
  if (!try_runs (reducer, &cut, NULL))
    return FALSE;
  shrink (reducer, &cut);
  return TRUE;
}

static const AnfNode *
find_node (const AnfModule *module, const AnfWitness *witness)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; witness != NULL && i < nodes->len; i++)
    if (g_str_equal (((AnfNode *) nodes->pdata[i])->id, witness->id))
      return nodes->pdata[i];
  return NULL;
}

/* The node that is blamed, then the ones around it from the innermost on, then NULL. */
static const AnfNode *
find_suspect (const Reducer *reducer, guint i)
{
  const GPtrArray *path = reducer->finding->path;

  if (i > path->len)
    return NULL;
  return find_node (reducer->faulty, i == 0 ? reducer->finding->node : path->pdata[path->len - i]);
}

static gboolean
reduce_snapshot (Reducer *reducer)
{
  const AnfNode *other = find_node (reducer->faulty, reducer->finding->other), *node;

  for (guint i = 0; (node = find_suspect (reducer, i)) != NULL; i++)
    if (try_and_shrink (reducer, node->graph, node, other)
        || try_and_shrink (reducer, node->graph, NULL, NULL))
      return TRUE;
  return try_and_shrink (reducer, reducer->faulty->entry, NULL, NULL);
}

static const AnfNode *
find_old_root (const Reducer *reducer, const AnfClaims *claims, const AnfNode *node, guint i)
{
  const AnfNode *replaced = find_node (reducer->record->module, reducer->finding->replaced);
  const GArray *list = anf_claims_of (claims, node);

  if (i == 0 && replaced != NULL && replaced->kind != ANF_NODE_PARAMETER)
    return replaced;
  return list != NULL ? g_array_index (list, AnfClaim, 0).node : NULL;
}

/* Runs the pass on the old side, or else cuts out the new side too. */
static gboolean
try_region (Reducer *reducer, const AnfClaims *claims, const AnfNode *old_root,
            const AnfNode *new_root, gboolean runs_pass)
{
  g_auto (AnfRewriteRegion) region = { 0 };

  if (!anf_rewrite_region_find (&region, reducer->record, claims, old_root, new_root)
      || !try_runs (reducer, &region.before, runs_pass ? NULL : &region.after))
    return FALSE;
  if (runs_pass)
    shrink (reducer, &region.before);
  return TRUE;
}

static gboolean
try_regions (Reducer *reducer, const AnfClaims *claims, gboolean runs_pass)
{
  const AnfNode *node;

  for (guint i = 0; (node = find_suspect (reducer, i)) != NULL; i++)
    {
      const AnfNode *old_root = find_old_root (reducer, claims, node, i);
      gboolean has_found;

      if (old_root == NULL)
        continue;
      /* Where lineage leads far back, the node by itself may do, if it is still the same one. */
      has_found = try_region (reducer, claims, old_root, node, runs_pass);
      if (!has_found || (is_large (reducer) && g_str_equal (old_root->id, node->id)))
        has_found |= try_region (reducer, NULL, old_root, node, runs_pass);
      if (has_found)
        return TRUE;
    }
  return FALSE;
}

static AnfModule *
copy_with_inputs (const AnfModule *module, GPtrArray *inputs)
{
  AnfModule *copy = anf_module_copy (module);

  for (guint i = 0; i < inputs->len; i++)
    {
      AnfNode *parameter = anf_graph_parameter (copy->entry, i);

      anf_tensor_unref (parameter->value);
      parameter->value = anf_tensor_ref (inputs->pdata[i]);
    }
  return copy;
}

static gboolean
reduce_rewrite (Reducer *reducer, GPtrArray *inputs)
{
  const AnfModule *before = reducer->record->module;
  g_autoptr (AnfClaims) claims = anf_claims_new (reducer->record->module, reducer->faulty);

  reducer->is_from_pass = anf_pass_find (reducer->pass, NULL) != NULL
                          && (try_regions (reducer, claims, TRUE)
                              || try_and_shrink (reducer, before->entry, NULL, NULL));
  return reducer->is_from_pass || try_regions (reducer, claims, FALSE)
         || try_case (reducer, copy_with_inputs (before, inputs),
                      copy_with_inputs (reducer->faulty, inputs));
}

static AnfModule *
load (const AnfSnapshot *snapshot, const AnfModule *neighbour, GError **error)
{
  g_autoptr (AnfFinding) finding = NULL;
  AnfModule *module = anf_runnable_load (snapshot, neighbour, &finding, error);

  if (finding != NULL)
    g_set_error (error, ANF_ERROR, ANF_ERROR_INVALID,
                 "%s: %s, so it has no values to cut a case out with; 'irview bisect' shows where",
                 snapshot->path, finding->headline);
  return module;
}

static gboolean
blames_a_stage (const AnfFinding *finding)
{
  if (finding->kind == ANF_FINDING_FAILURE || finding->kind == ANF_FINDING_ENDLESS)
    return finding->snapshot->previous != NULL && finding->kernel == NULL;
  return finding->kind == ANF_FINDING_REWRITE;
}

static gboolean
prepare (Reducer *reducer, GPtrArray *inputs, GError **error)
{
  const AnfFinding *finding = reducer->finding;
  const AnfSnapshot *snapshot = finding->snapshot;
  g_autoptr (AnfModule) module = NULL;

  reducer->faulty = load (snapshot, NULL, error);
  if (reducer->faulty == NULL || !anf_runnable_check_inputs (reducer->faulty, inputs, error))
    return FALSE;
  if (!blames_a_stage (finding))
    module = anf_module_ref (reducer->faulty);
  else if ((module = load (snapshot->previous, reducer->faulty, error)) == NULL)
    return FALSE;
  else
    reducer->pass = finding->rule_stage != NULL && snapshot->previous->place == 0
                        ? finding->rule_stage
                        : snapshot->stage;

  /* As bisect does, this compares the backward nodes with those that our pass writes. */
  if (reducer->pass != NULL && finding->replaced != NULL
      && find_node (module, finding->replaced) == NULL
      && !anf_pass_run (anf_pass_find ("grad", NULL), &(AnfCompilation){ module }, error))
    return FALSE;
  reducer->record = anf_record_new (snapshot, module, &reducer->options);
  return anf_record_run (reducer->record, NULL, inputs, error);
}

gboolean
anf_reduce_check_folder (const char *folder, GError **error)
{
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);

  return (listing != NULL ? g_dir_read_name (listing) == NULL
                          : !g_file_test (folder, G_FILE_TEST_EXISTS))
         || anf_fail (error, ANF_ERROR_INVALID, "%s is in the way; name a new or empty folder",
                      folder);
}

static gboolean
publish (const AnfCase *best, const char *folder, GError **error)
{
  if (!anf_reduce_check_folder (folder, error))
    return FALSE;
  if (g_mkdir_with_parents (folder, 0777) != 0)
    return anf_file_fail (error, "create the folder", folder);
  if (anf_case_write (best, folder, error))
    return TRUE;
  anf_case_empty_folder (folder);
  return FALSE;
}

static gboolean
search (Reducer *reducer, GPtrArray *inputs, GError **error)
{
  gboolean has_found;

  if (!prepare (reducer, inputs, error))
    return FALSE;
  has_found = reducer->pass != NULL ? reduce_rewrite (reducer, inputs) : reduce_snapshot (reducer);
  if (has_found && is_large (reducer))
    freeze (reducer);
  if (reducer->failure == NULL)
    g_cancellable_set_error_if_cancelled (reducer->options.cancellable, &reducer->failure);
  if (reducer->failure != NULL)
    {
      g_propagate_error (error, g_steal_pointer (&reducer->failure));
      return FALSE;
    }
  return has_found
         || anf_fail (error, ANF_ERROR_UNSUPPORTED,
                      "no part of %s shows the fault by itself; 'irview bisect' shows where it is",
                      reducer->finding->snapshot->path);
}

gboolean
anf_reduce (const AnfVerdict *verdict, const AnfRunOptions *options, const char *folder,
            AnfReduced *reduction, GError **error)
{
  g_autofree char *scratch = g_dir_make_tmp ("anfora-XXXXXX", error);
  Reducer reducer = { verdict->finding, *options, scratch };
  gboolean is_written;

  if (scratch == NULL)
    return FALSE;
  reducer.options.inputs = (AnfInputOptions){ 0 };
  reducer.options.progress = NULL;
  is_written = search (&reducer, verdict->inputs, error) && publish (&reducer.best, folder, error);
  anf_progress_wipe ();
  if (is_written)
    *reduction = (AnfReduced){ anf_case_count_nodes (&reducer.best),
                               anf_case_count_nodes (&(AnfCase){ reducer.record->module }),
                               reducer.is_from_pass };
  anf_case_empty_folder (scratch);
  g_rmdir (scratch);
  anf_case_clear (&reducer.best);
  anf_record_free (reducer.record);
  g_clear_pointer (&reducer.faulty, anf_module_unref);
  return is_written;
}
