#include "program/quantize/table.h"

#include "core/error.h"
#include "ir/build.h"
#include "passes/quantize/roles.h"

typedef struct
{
  AnfChoice choice;
  GPtrArray *nodes;
} Wish;

GHashTable *
anf_table_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
}

void
anf_table_set (GHashTable *table, const char *id, AnfPlatform platform, const char *reason)
{
  g_hash_table_insert (table, (gpointer) id,
                       g_memdup2 (&(AnfChoice){ platform, reason }, sizeof (AnfChoice)));
}

GHashTable *
anf_table_copy (GHashTable *table)
{
  GHashTable *copy = anf_table_new ();
  GHashTableIter rows;
  gpointer id, choice;

  g_hash_table_iter_init (&rows, table);
  while (g_hash_table_iter_next (&rows, &id, &choice))
    g_hash_table_insert (copy, id, g_memdup2 (choice, sizeof (AnfChoice)));
  return copy;
}

static void
wish_clear (gpointer wish)
{
  g_ptr_array_unref (((Wish *) wish)->nodes);
}

static gboolean
add_wishes (const AnfQuantizeOptions *options, const AnfAncestry *ancestry, AnfPlatform platform,
            GArray *wishes, GError **error)
{
  gboolean is_int8 = platform == ANF_PLATFORM_INT8;

  for (const char *const *spec = is_int8 ? options->int8 : options->fp32;
       spec != NULL && *spec != NULL; spec++)
    {
      g_autofree char *reason =
          anf_quantize_options_spell (options, is_int8 ? "int8" : "fp32", *spec);
      Wish wish = { { platform, anf_module_intern (ancestry->current->entry->module, reason) },
                    anf_select_nodes (ancestry, *spec, error) };

      if (wish.nodes == NULL)
        {
          g_prefix_error (error, "%s: ", reason);
          return FALSE;
        }
      g_array_append_val (wishes, wish);
    }
  return TRUE;
}

static gint
compare_breadth (gconstpointer a, gconstpointer b)
{
  guint n_a = ((const Wish *) a)->nodes->len, n_b = ((const Wish *) b)->nodes->len;

  return (n_a > n_b) - (n_a < n_b);
}

static gboolean
has_integer_form (gconstpointer node, gconstpointer unused)
{
  for (guint i = 0; i < anf_node_n_args (node); i++)
    if (anf_input_role (node, i) == ANF_INPUT_DATA
        && anf_node_constant (anf_node_arg (node, i)) != NULL)
      return FALSE;
  return anf_node_role (node) != ANF_QUANT_ROLE_NONE;
}

/* @owners has the wish that each node went to. Int8 for a whole scope is for those in it that can
 * have that; if none can, `dispatch` will say why. */
static gboolean
grant (const Wish *wish, GHashTable *owners, GHashTable *table, GError **error)
{
  gboolean is_picky =
      wish->choice.platform == ANF_PLATFORM_INT8
      && g_ptr_array_find_with_equal_func (wish->nodes, NULL, has_integer_form, NULL);
  AnfChoice choice = { wish->choice.platform, wish->choice.reason,
                       is_picky && wish->nodes->len > 1 };

  for (guint i = 0; i < wish->nodes->len; i++)
    {
      const AnfNode *node = wish->nodes->pdata[i];
      const Wish *owner = g_hash_table_lookup (owners, node);

      if (is_picky && !has_integer_form (node, NULL))
        continue;
      if (owner != NULL && owner->choice.platform != wish->choice.platform
          && compare_breadth (owner, wish) == 0)
        return anf_fail (error, ANF_ERROR_INVALID,
                         "%s and %s disagree about %%%s(%s), and neither is the narrower; drop one",
                         owner->choice.reason, wish->choice.reason, node->id,
                         anf_node_label (node));
      if (owner != NULL)
        continue;
      g_hash_table_insert (owners, (gpointer) node, (gpointer) wish);
      g_hash_table_insert (table, (gpointer) node->id, g_memdup2 (&choice, sizeof choice));
    }
  return TRUE;
}

GHashTable *
anf_table_from_options (const AnfQuantizeOptions *options, const AnfAncestry *ancestry,
                        GError **error)
{
  g_autoptr (GArray) wishes = g_array_new (FALSE, FALSE, sizeof (Wish));
  g_autoptr (GHashTable) owners = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) table = anf_table_new ();

  g_array_set_clear_func (wishes, wish_clear);
  if (!add_wishes (options, ancestry, ANF_PLATFORM_FLOAT32, wishes, error)
      || !add_wishes (options, ancestry, ANF_PLATFORM_INT8, wishes, error))
    return NULL;
  g_array_sort (wishes, compare_breadth);
  for (guint i = 0; i < wishes->len; i++)
    if (!grant (&g_array_index (wishes, Wish, i), owners, table, error))
      return NULL;
  return g_steal_pointer (&table);
}
