/* The network simplex method, as mechanics. Arcs that have exactly their length join the nodes into
 * rigid trees. Every other arc pulls or pushes with its full strength, and the tree arcs carry
 * those forces to the roots. Where an arc is too weak for its load, the subtree that it holds
 * slides until another arc catches it.
 *
 * No step raises the cost or breaks a minimum, so it may stop at any time. Small subtrees go first:
 * a large network is then tidied everywhere before the work runs out. */
#include "viewer/layout/network.h"

/* In visits to nodes and arcs. */
#define WORK_PER_ELEMENT 2000
#define MOST_WORK 1000000
#define LEAST_WORK_PER_ELEMENT 3

#define FIRST_SIZE_LIMIT 4
#define PASSES_PER_SIZE_LIMIT 3
#define MOST_SLIDES_IN_A_ROW 4

typedef struct
{
  guint parent; /* ANF_NONE at a root */
  guint arc;    /* to its parent */
  guint size;   /* of its subtree */
  guint stamp;  /* the last slide that moved it */
  double load;  /* the force of its subtree on that arc, towards greater positions */
} Node;

typedef struct
{
  const AnfNetwork *network;
  double *positions;
  Node *nodes;
  guint8 *pushes; /* by arc, outside the trees: it is too short, rather than too long */
  guint *queue;
  guint stamp;
  gint64 work_left;
  GCancellable *cancellable;
} Solver;

typedef struct
{
  guint arc;
  AnfEnd inner; /* the end of it that slides */
  double distance;
} Catch;

static gboolean
is_cancelled (Solver *solver)
{
  if (solver->cancellable == NULL || !g_cancellable_is_cancelled (solver->cancellable))
    return FALSE;
  solver->work_left = 0;
  return TRUE;
}

static double
stretch (const Solver *solver, const AnfArc *arc)
{
  return solver->positions[arc->ends[ANF_HEAD]] - solver->positions[arc->ends[ANF_TAIL]]
         - arc->length;
}

/* Of an arc outside the trees, on one of its ends. */
static double
force_on (const Solver *solver, guint arc, AnfEnd end)
{
  double tension =
      solver->pushes[arc] ? -solver->network->arcs[arc].push : solver->network->arcs[arc].pull;

  return end == ANF_TAIL ? tension : -tension;
}

static void
grow_tree (Solver *solver, guint root)
{
  const AnfNetwork *network = solver->network;
  Node *nodes = solver->nodes;
  guint length = 1;

  solver->queue[0] = root;
  nodes[root] = (Node){ ANF_NONE, ANF_NONE, 1 };
  for (guint done = 0; done < length && !is_cancelled (solver); done++)
    {
      guint node = solver->queue[done];

      for (AnfEnd end = ANF_TAIL; end <= ANF_HEAD; end++)
        anf_buckets_foreach (&network->at[end], node, arc)
          {
            guint next = network->arcs[*arc].ends[!end];
            double excess = stretch (solver, &network->arcs[*arc]);

            solver->pushes[*arc] = excess < 0;
            if (excess == 0 && nodes[next].size == 0)
              {
                nodes[next] = (Node){ node, *arc, 1 };
                solver->queue[length++] = next;
              }
            else if (*arc != nodes[node].arc)
              nodes[node].load += force_on (solver, *arc, end);
          }
    }
  while (--length > 0)
    {
      const Node *node = &nodes[solver->queue[length]];

      nodes[node->parent].size += node->size;
      nodes[node->parent].load += node->load;
    }
}

static guint
count_arcs (const AnfNetwork *network, guint node)
{
  return anf_buckets_size (&network->at[ANF_TAIL], node)
         + anf_buckets_size (&network->at[ANF_HEAD], node);
}

/* The busiest node is a root, since it is the dearest to move. */
static void
grow_forest (Solver *solver)
{
  guint busiest = 0;

  for (guint node = 0; node < solver->network->n_nodes; node++)
    if (count_arcs (solver->network, node) > count_arcs (solver->network, busiest))
      busiest = node;
  grow_tree (solver, busiest);
  for (guint node = 0; node < solver->network->n_nodes && solver->work_left > 0; node++)
    if (solver->nodes[node].size == 0)
      grow_tree (solver, node);
}

/* The part of its load that the arc above @top can't hold. */
static double
overload (const Solver *solver, guint top)
{
  const Node *node = &solver->nodes[top];
  const AnfArc *arc;
  double strength;

  if (node->parent == ANF_NONE || node->load == 0)
    return node->load;
  arc = &solver->network->arcs[node->arc];
  strength = (arc->ends[ANF_HEAD] == top) == (node->load > 0) ? arc->pull : arc->push;
  return fabs (node->load) > strength ? node->load - copysign (strength, node->load) : 0;
}

/* Queues and stamps the subtree. */
static void
list_subtree (Solver *solver, guint top)
{
  const AnfNetwork *network = solver->network;
  guint length = 1;

  solver->queue[0] = top;
  solver->nodes[top].stamp = ++solver->stamp;
  for (guint done = 0; length < solver->nodes[top].size; done++)
    for (AnfEnd end = ANF_TAIL; end <= ANF_HEAD; end++)
      anf_buckets_foreach (&network->at[end], solver->queue[done], arc)
        {
          guint next = network->arcs[*arc].ends[!end];

          if (solver->nodes[next].arc == *arc)
            {
              solver->nodes[next].stamp = solver->stamp;
              solver->queue[length++] = next;
            }
        }
}

/* The first arc to reach its length as the queued subtree slides. */
static Catch
find_catch (Solver *solver, guint top, gboolean advances)
{
  const AnfNetwork *network = solver->network;
  Catch nearest = { ANF_NONE, ANF_TAIL, INFINITY };

  for (guint i = 0; i < solver->nodes[top].size; i++)
    {
      solver->work_left -= 1 + count_arcs (network, solver->queue[i]);
      for (AnfEnd end = ANF_TAIL; end <= ANF_HEAD; end++)
        anf_buckets_foreach (&network->at[end], solver->queue[i], number)
          {
            const AnfArc *arc = &network->arcs[*number];
            gboolean lengthens = (end == ANF_HEAD) == advances;

            if (lengthens == solver->pushes[*number] && *number != solver->nodes[top].arc
                && solver->nodes[arc->ends[!end]].stamp != solver->stamp
                && fabs (stretch (solver, arc)) < nearest.distance)
              nearest = (Catch){ *number, end, fabs (stretch (solver, arc)) };
          }
    }
  return nearest;
}

/* Takes a load and a size off the ancestors of @from, and puts them on those of @to. */
static void
move_burden (Solver *solver, guint from, guint to, double load, guint size)
{
  Node *nodes = solver->nodes;

  /* The smaller of two subtrees doesn't hold the other, so the two walks stop where they meet. */
  for (; from != to; solver->work_left--)
    if (to == ANF_NONE || (from != ANF_NONE && nodes[from].size < nodes[to].size))
      {
        nodes[from].load -= load;
        nodes[from].size -= size;
        from = nodes[from].parent;
      }
    else
      {
        nodes[to].load += load;
        nodes[to].size += size;
        to = nodes[to].parent;
      }
}

/* Hangs the subtree under @top from the arc that caught it. Returns its new top. */
static guint
rehang (Solver *solver, guint top, Catch catch, double load)
{
  const AnfArc *arc = &solver->network->arcs[catch.arc];
  guint inner = arc->ends[catch.inner], outer = arc->ends[!catch.inner],
        size = solver->nodes[top].size;
  Node turned = { outer, catch.arc, size, 0, load - force_on (solver, catch.arc, catch.inner) };

  move_burden (solver, solver->nodes[top].parent, outer, load, size);
  for (guint node = inner;;)
    {
      Node old = solver->nodes[node];

      solver->nodes[node] = turned;
      if (node == top)
        return inner;
      turned = (Node){ node, old.arc, size - old.size, 0, load - old.load };
      node = old.parent;
    }
}

/* Returns the subtree's new top, or ANF_NONE if it had no reason to move. */
static guint
slide (Solver *solver, guint top)
{
  const Node *node = &solver->nodes[top];
  double load = overload (solver, top);
  Catch catch;

  if (load == 0)
    return ANF_NONE;
  list_subtree (solver, top);
  catch = find_catch (solver, top, load > 0);
  if (catch.arc == ANF_NONE)
    return ANF_NONE;
  for (guint i = 0; i < node->size; i++)
    solver->positions[solver->queue[i]] += copysign (catch.distance, load);
  if (node->parent != ANF_NONE)
    solver->pushes[node->arc] =
        (solver->network->arcs[node->arc].ends[ANF_HEAD] == top) != (load > 0);
  return rehang (solver, top, catch, load);
}

/* Returns whether anything slid. */
static gboolean
make_pass (Solver *solver, guint64 size_limit)
{
  guint first_stamp = solver->stamp;

  for (guint node = 0; node < solver->network->n_nodes && solver->work_left-- > 0; node++)
    {
      guint top = solver->nodes[node].size <= size_limit ? slide (solver, node) : ANF_NONE;

      for (guint i = 1; i < MOST_SLIDES_IN_A_ROW && top != ANF_NONE && !is_cancelled (solver); i++)
        top = slide (solver, top);
    }
  return solver->stamp != first_stamp;
}

gboolean
anf_network_relax (const AnfNetwork *network, double *positions, GCancellable *cancellable)
{
  gint64 size = (gint64) network->n_nodes + network->n_arcs;
  g_autofree Node *nodes = g_new0 (Node, network->n_nodes);
  g_autofree guint8 *pushes = g_new0 (guint8, network->n_arcs + 1);
  g_autofree guint *queue = g_new (guint, network->n_nodes);
  Solver solver = { network, positions, nodes, pushes, queue, .cancellable = cancellable };

  solver.work_left = MAX (MIN (WORK_PER_ELEMENT * size, MOST_WORK), LEAST_WORK_PER_ELEMENT * size);
  grow_forest (&solver);
  for (guint64 limit = FIRST_SIZE_LIMIT; limit < network->n_nodes; limit *= 4)
    for (guint i = 0; i < PASSES_PER_SIZE_LIMIT && make_pass (&solver, limit); i++)
      continue;
  while (make_pass (&solver, network->n_nodes))
    continue;
  return solver.work_left > 0;
}
