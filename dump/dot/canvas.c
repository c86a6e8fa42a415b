#include "dump/dot/canvas.h"

static GMutex cgraph_lock;

void
anf_cgraph_lock (void)
{
  g_mutex_lock (&cgraph_lock);
}

void
anf_cgraph_unlock (void)
{
  g_mutex_unlock (&cgraph_lock);
}

/* cgraph's own ids are the addresses of names, and it prints subgraphs in the order of their ids.
 * Ours are places in a list. */
typedef struct
{
  Agraph_t *canvas;
  GPtrArray *names; /* from agstrdup(), since cgraph reads a header in front of each */
} Ids;

static void *
open_ids (Agraph_t *canvas, Agdisc_t *discipline)
{
  return g_memdup2 (&(Ids){ canvas, g_ptr_array_new () }, sizeof (Ids));
}

static void
close_ids (void *state)
{
  Ids *ids = state;

  g_ptr_array_unref (ids->names);
  g_free (ids);
}

/* No name is used twice, so looking one up finds nothing. */
static long
map_id (void *state, int kind, char *name, IDTYPE *id, int create)
{
  Ids *ids = state;

  if (!create)
    return FALSE;
  *id = ids->names->len;
  g_ptr_array_add (ids->names, name != NULL ? agstrdup (ids->canvas, name) : NULL);
  return TRUE;
}

static char *
print_id (void *state, int kind, IDTYPE id)
{
  return ((Ids *) state)->names->pdata[id];
}

static void
ignore_freed_id (void *state, int kind, IDTYPE id)
{
}

static void
ignore_new_object (void *state, int kind, void *object)
{
}

static int
append_text (void *out, const char *text)
{
  g_string_append (out, text);
  return 0;
}

static int
flush_text (void *out)
{
  return 0;
}

Agraph_t *
anf_canvas_open (const char *name)
{
  static Agiddisc_t ids = { .open = open_ids,
                            .map = map_id,
                            .free = ignore_freed_id,
                            .print = print_id,
                            .close = close_ids,
                            .idregister = ignore_new_object };
  static Agiodisc_t io = { .putstr = append_text, .flush = flush_text };
  static Agdisc_t discipline = { .id = &ids, .io = &io };

  anf_cgraph_lock ();
  return agopen ((char *) name, Agdirected, &discipline);
}

GString *
anf_canvas_finish (Agraph_t *canvas)
{
  GString *out = g_string_new (NULL);

  agwrite (canvas, out);
  agclose (canvas);
  anf_cgraph_unlock ();
  return out;
}

void
anf_canvas_set (void *object, const char *name, const char *value)
{
  Agsym_t *attribute = agattrsym (object, (char *) name);

  if (attribute == NULL)
    attribute = agattr (agroot (object), AGTYPE (object) == AGINEDGE ? AGEDGE : AGTYPE (object),
                        (char *) name, "");
  agxset (object, attribute, (char *) value);
}

void
anf_canvas_set_html (void *object, const char *name, const char *html)
{
  char *marked = agstrdup_html (agroot (object), (char *) html);

  anf_canvas_set (object, name, marked);
  agstrfree (agroot (object), marked);
}

void
anf_canvas_set_all (void *object, const char *const *pairs)
{
  for (; *pairs != NULL; pairs += 2)
    anf_canvas_set (object, pairs[0], pairs[1]);
}

void
anf_canvas_set_defaults (Agraph_t *canvas, int kind, const char *const *pairs)
{
  for (; *pairs != NULL; pairs += 2)
    agattr (canvas, kind, (char *) pairs[0], (char *) pairs[1]);
}
