#include "ir/event.h"

static const char *const kind_names[] = {
  [ANF_EVENT_CREATED] = "created", [ANF_EVENT_CHANGED] = "changed", [ANF_EVENT_CLONED] = "cloned",
  [ANF_EVENT_MERGED] = "merged",   [ANF_EVENT_FUSED] = "fused",     [ANF_EVENT_FOLDED] = "folded",
  [ANF_EVENT_REMOVED] = "removed",
};

const char *
anf_event_kind_name (AnfEventKind kind)
{
  return kind_names[kind];
}

gboolean
anf_event_kind_from_name (const char *name, AnfEventKind *kind)
{
  for (guint i = 0; i < G_N_ELEMENTS (kind_names); i++)
    if (g_str_equal (name, kind_names[i]))
      {
        *kind = i;
        return TRUE;
      }
  return FALSE;
}

AnfEvent *
anf_event_new (AnfEventKind kind, const char *stage, const char *rule, guint n_old, guint n_new)
{
  AnfEvent *event = g_malloc (sizeof (AnfEvent) + (n_old + n_new) * sizeof (char *));

  event->kind = kind;
  g_atomic_ref_count_init (&event->n_sharers);
  event->stage = stage;
  event->rule = rule;
  event->n_old = n_old;
  event->n_new = n_new;
  event->new_ids = event->old_ids + n_old;
  return event;
}

AnfEvent *
anf_event_ref (AnfEvent *event)
{
  if (event != NULL)
    g_atomic_ref_count_inc (&event->n_sharers);
  return event;
}

void
anf_event_unref (AnfEvent *event)
{
  if (event != NULL && g_atomic_ref_count_dec (&event->n_sharers))
    g_free (event);
}
