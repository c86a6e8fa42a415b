/* The later snapshot runs again, and each value that is within the tolerance of the one that it
 * claims to equal is replaced by that. So rounding never adds up, nor tips a comparison, and a node
 * that still differs got the right arguments or follows one that differs. */
#include "debug/run/locate.h"

#include "debug/run/claims.h"
#include "debug/run/rounding.h"
#include "debug/run/ties.h"
#include "ir/ops/control.h"

/* The first time that a node broke a claim. */
typedef struct
{
  const AnfNode *node;
  AnfClaim claim;
  AnfVisit *path;
  guint depth;
  AnfSummary expected, actual;
  AnfDeviation deviation;
} Breach;

typedef struct
{
  guint n_runs;
  gboolean was_confirmed;
  gboolean is_reached;
  Breach *breach;
} Standing;

typedef struct
{
  AnfGuard guard;
  const AnfRecord *before;
  AnfClaims *claims;
  Standing *standings; /* by node */
  GPtrArray *breaches; /* in order */

  const AnfNode *evaluated; /* the last op */
  GPtrArray *args;          /* of that */

  const AnfNode *excused; /* the first whose difference was put down to rounding */
  AnfTies ties;
  const AnfNode *most_rounded;
  double most_rounding;
} Locator;

static void
breach_free (gpointer data)
{
  g_free (((Breach *) data)->path);
  g_free (data);
}

static AnfTensor *
evaluate (AnfObserver *observer, const AnfNode *node, const AnfCall *call, gboolean is_backward,
          GError **error)
{
  Locator *locator = (Locator *) observer;

  locator->evaluated = is_backward ? NULL : node;
  g_ptr_array_set_size (locator->args, 0);
  g_ptr_array_set_size (locator->args, (gint) call->n_args);
  for (guint i = 0; i < call->n_args; i++)
    if (call->args[i].value != NULL)
      locator->args->pdata[i] = anf_tensor_ref ((AnfTensor *) call->args[i].value);
  return anf_record_evaluate (locator->before, call, error);
}

static void
note_breach (Locator *locator, const AnfNode *node, const AnfClaim *claim,
             const AnfTensor *expected, const AnfTensor *actual, const AnfDeviation *deviation)
{
  const AnfObserver *observer = &locator->guard.observer;
  Breach *breach = g_new (Breach, 1);

  *breach = (Breach){ node,
                      *claim,
                      g_memdup2 (observer->path, observer->depth * sizeof (AnfVisit)),
                      observer->depth,
                      anf_summary_of (expected),
                      anf_summary_of (actual),
                      *deviation };
  locator->standings[node->index].breach = breach;
  g_ptr_array_add (locator->breaches, breach);
}

/* The pass moves and sums gradients in other steps than the interpreter's tape. */
static gboolean
must_be_on_tape (const AnfNode *node, const AnfTensor *value)
{
  const AnfOp *op = anf_node_op (node);

  return op != NULL && op != &anf_op_add && op != &anf_op_where && op->family != ANF_FAMILY_SHAPE
         && op->family != ANF_FAMILY_CONTROL && anf_dtype_is_float (value->dtype);
}

/* The terms of an Add or a Sub may be new values, which nothing has rid of their rounding. */
static gboolean
excuse (Locator *locator, const AnfNode *node, const AnfTensor *value, const AnfTensor *expected,
        const AnfDeviation *deviation)
{
  const AnfOp *op = anf_node_op (node);

  if (node == locator->evaluated
      && anf_ties_explain (&locator->ties, node, locator->args, value, expected,
                           locator->guard.options->tolerance))
    return TRUE;
  if (node != locator->evaluated
      || !(op == &anf_op_add || op == &anf_op_sub || anf_node_rounds_within (node))
      || !anf_rounding_explains (locator->before, node, locator->args, value, deviation))
    return FALSE;
  if (locator->excused == NULL)
    locator->excused = node;
  return TRUE;
}

static void
check_claim (Locator *locator, const AnfNode *node, AnfClaim *claim, GPtrArray *items, guint item)
{
  Standing *standing = &locator->standings[node->index];
  AnfTensor *actual = items->pdata[item];
  AnfTensor *expected = anf_claim_expect (claim, locator->before, standing->n_runs,
                                          (AnfTensor **) items->pdata, items->len, item);
  AnfDeviation deviation;

  if (expected == NULL)
    return;
  deviation = anf_deviation_of (expected, actual, locator->guard.options->tolerance);
  if (!anf_deviation_is_tolerable (&deviation))
    {
      if (claim->kind == ANF_CLAIM_GRADIENT
          && (!must_be_on_tape (node, actual) || deviation.types_differ))
        return;
      if (!excuse (locator, node, actual, expected, &deviation))
        {
          note_breach (locator, node, claim, expected, actual, &deviation);
          return;
        }
    }
  standing->was_confirmed = TRUE;
  if (deviation.relative > locator->most_rounding)
    {
      locator->most_rounding = deviation.relative;
      locator->most_rounded = node;
    }
  if (claim->kind != ANF_CLAIM_STANDS_IN)
    {
      items->pdata[item] = anf_tensor_ref (expected);
      anf_tensor_unref (actual);
    }
}

static gboolean
define (AnfObserver *observer, const AnfNode *node, GPtrArray *items, GError **error)
{
  Locator *locator = (Locator *) observer;
  Standing *standing = &locator->standings[node->index];
  GArray *claims = anf_claims_of (locator->claims, node);

  for (guint i = 0; claims != NULL && i < claims->len; i++)
    for (guint item = 0; item < items->len && standing->breach == NULL; item++)
      check_claim (locator, node, &g_array_index (claims, AnfClaim, i), items, item);
  standing->n_runs++;
  return TRUE;
}

static void
reach (const Locator *locator, const AnfNode *node, GPtrArray *pending)
{
  Standing *standing;

  if (node == NULL || (!anf_node_is_value (node) && node->kind != ANF_NODE_GRAPH))
    return;
  node = node->kind == ANF_NODE_GRAPH ? node->target->last : node;
  standing = &locator->standings[node->index];
  if (standing->is_reached || (standing->was_confirmed && standing->breach == NULL))
    return;
  standing->is_reached = TRUE;
  g_ptr_array_add (pending, (gpointer) node);
}

static void
reach_origins (const Locator *locator, const AnfNode *node, GPtrArray *pending)
{
  for (guint i = 0; i < node->n_inputs; i++)
    reach (locator, anf_node_input (node, i), pending);
  if (node->kind == ANF_NODE_PARAMETER)
    anf_node_foreach_use (node->graph->node, use)
      {
        reach (locator, anf_node_passed_arg (use->user, node->position), pending);
        if (node->position < anf_node_n_states (use->user))
          reach (locator, anf_node_body (use->user)->last, pending);
      }
}

/* The first breach that leads to @end through values that were not confirmed. A node that differs
 * and changes nothing is to blame only for want of such a one. */
static const Breach *
find_culprit (const Locator *locator, const AnfNode *end, const AnfResult *wrong)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_new ();

  if (wrong != NULL)
    {
      locator->standings[wrong->reader->index].is_reached = TRUE;
      reach (locator, anf_node_arg (wrong->reader, wrong->arg), pending);
    }
  else if (end != NULL)
    g_ptr_array_add (pending, (gpointer) end);
  for (guint i = 0; i < pending->len; i++)
    reach_origins (locator, pending->pdata[i], pending);
  for (guint i = 0; i < locator->breaches->len; i++)
    {
      const Breach *breach = locator->breaches->pdata[i];

      if (locator->standings[breach->node->index].is_reached)
        return breach;
    }
  return locator->breaches->len > 0 ? locator->breaches->pdata[0] : NULL;
}

static void
blame (AnfFinding *finding, const Breach *breach)
{
  const AnfEvent *event = breach->claim.event;
  /* A graph gets the wrong value from the node that applies it. */
  gboolean is_passed = breach->node->kind == ANF_NODE_PARAMETER && breach->depth > 0
                       && breach->claim.kind == ANF_CLAIM_SAME;

  if (event != NULL && !is_passed)
    {
      finding->rule = g_strdup (event->rule);
      finding->rule_stage = g_strdup (event->stage);
    }
  anf_finding_blame (finding, is_passed ? breach->path[breach->depth - 1].node : breach->node,
                     breach->path, breach->depth - is_passed);
  if (breach->claim.kind != ANF_CLAIM_GRADIENT)
    finding->replaced = anf_witness_new (breach->claim.node);
  finding->stands_in = breach->claim.kind == ANF_CLAIM_STANDS_IN;
  finding->has_values = TRUE;
  finding->expected = breach->expected;
  finding->actual = breach->actual;
  finding->deviation = breach->deviation;
  if (finding->detail != NULL)
    return;
  if (is_passed)
    finding->detail = g_strdup_printf ("it passes another value as %%%s", breach->node->id);
  else if (event == NULL)
    finding->detail = g_strdup ("the stage records no change to it; was the file edited?");
  else if (breach->claim.kind == ANF_CLAIM_STANDS_IN)
    finding->detail = g_strdup_printf ("the readers of %%%s now read %%%s, which is not its equal",
                                       breach->claim.node->id, breach->node->id);
}

static AnfFinding *
report (const Locator *locator, const AnfRecord *after)
{
  const AnfGuard *guard = &locator->guard;
  const AnfResult *wrong = NULL;
  gboolean agrees = anf_guards_agree (&locator->before->guard, guard, &wrong, NULL);
  const Breach *culprit =
      find_culprit (locator, guard->failure != NULL ? guard->observer.node : NULL, wrong);
  AnfFinding *finding;

  if (after->guard.failure != NULL)
    {
      finding = anf_guard_report_failure (&after->guard, after->snapshot);
      if (culprit == NULL)
        return finding;
      anf_finding_acquit (finding);
    }
  else if (agrees && culprit == NULL)
    return NULL;
  else
    finding = anf_finding_new (ANF_FINDING_REWRITE, after->snapshot, "%s changes the result",
                               after->snapshot->stage);
  if (culprit != NULL)
    blame (finding, culprit);
  else
    anf_guards_blame_result (&locator->before->guard, &after->guard, finding);
  return finding;
}

static char *
describe_rounding (const Locator *locator, const AnfModule *module)
{
  if (locator->ties.first != NULL)
    return anf_ties_describe (&locator->ties);
  if (locator->excused != NULL)
    return anf_rounding_describe (locator->excused);
  return g_strdup_printf (
      "no node differs by more than %%%s, at %.1e. A lower --tolerance shows that node.",
      (locator->most_rounded != NULL ? locator->most_rounded : module->entry->last)->id,
      locator->most_rounding);
}

gboolean
anf_locate_fault (const AnfRecord *before, const AnfRecord *after, GPtrArray *inputs,
                  AnfFinding **finding, char **note, GError **error)
{
  g_autoptr (AnfClaims) claims = anf_claims_new (before->module, after->module);
  g_autofree Standing *standings = g_new0 (Standing, after->module->n_indexes);
  g_autoptr (GPtrArray) breaches = g_ptr_array_new_with_free_func (breach_free);
  g_autoptr (GPtrArray) args = anf_tensor_array_new ();
  g_autofree char *cause = NULL;
  Locator locator = { .before = before, claims, standings, breaches, .args = args };
  gboolean has_run;
  double growth;

  anf_guard_init (&locator.guard, after->guard.options);
  locator.guard.observer.evaluate = evaluate;
  locator.guard.observer.define = define;
  has_run = anf_guard_interpret (&locator.guard, after->module, inputs, error);
  *finding = has_run ? report (&locator, after) : NULL;
  anf_guard_clear (&locator.guard);
  if (!has_run || *finding != NULL)
    return has_run;

  anf_guards_agree (&before->guard, &after->guard, NULL, &growth);
  cause = describe_rounding (&locator, after->module);
  *note = g_strdup_printf ("%s moves the result by %.1e of its largest value, but only through "
                           "rounding that the model amplifies: %s",
                           after->snapshot->file, growth, cause);
  return TRUE;
}
