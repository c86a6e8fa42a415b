#include "debug/profile/profile.h"

static void
node_profile_free (gpointer data)
{
  AnfNodeProfile *entry = data;

  g_free (entry->id);
  g_free (entry);
}

AnfProfile *
anf_profile_new (void)
{
  AnfProfile *profile = g_new0 (AnfProfile, 1);

  profile->nodes = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, node_profile_free);
  return profile;
}

AnfNodeProfile *
anf_profile_add (AnfProfile *profile, const char *id)
{
  AnfNodeProfile *entry = g_new0 (AnfNodeProfile, 1);

  entry->id = g_strdup (id);
  g_hash_table_replace (profile->nodes, entry->id, entry);
  return entry;
}

void
anf_profile_free (AnfProfile *profile)
{
  g_clear_pointer (&profile->ranking, g_ptr_array_unref);
  g_clear_pointer (&profile->marks, g_array_unref);
  g_clear_pointer (&profile->module, anf_module_unref);
  g_hash_table_unref (profile->nodes);
  g_free (profile);
}
