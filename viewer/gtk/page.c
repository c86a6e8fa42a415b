#include "viewer/gtk/page.h"

#include "dump/reader.h"

typedef struct
{
  AnfDump *dump;
  const AnfSnapshot *snapshot;
  gboolean as_diff;
  AnfBookmark bookmark;
} Request;

void
anf_bookmark_clear (AnfBookmark *bookmark)
{
  g_clear_pointer (&bookmark->id, g_free);
}

AnfBookmark
anf_page_bookmark (const AnfPage *page, const AnfNode *node)
{
  return (AnfBookmark){ node->graph->module == page->module ? page->snapshot
                                                            : page->snapshot->previous,
                        g_strdup (node->id) };
}

void
anf_page_free (AnfPage *page)
{
  g_clear_pointer (&page->scene, anf_scene_free);
  g_clear_pointer (&page->diff, anf_diff_free);
  g_clear_pointer (&page->module, anf_module_unref);
  g_free (page);
}

static void
request_free (gpointer data)
{
  Request *request = data;

  anf_bookmark_clear (&request->bookmark);
  anf_dump_unref (request->dump);
  g_free (request);
}

static AnfNode *
find_by_id (const AnfModule *module, const char *id)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; i < nodes->len; i++)
    if (g_str_equal (((AnfNode *) nodes->pdata[i])->id, id))
      return nodes->pdata[i];
  return NULL;
}

static AnfNode *
follow_from_previous (const AnfPage *page, const char *id)
{
  AnfNode *node = find_by_id (page->diff->before, id);
  AnfNode *successor = node != NULL ? anf_diff_follow (page->diff, node) : NULL;

  /* A node that left nothing behind can still be seen in the diff. */
  return successor != NULL ? successor : page->scene->diff != NULL ? node : NULL;
}

static AnfNode *
follow_from_afar (const AnfPage *page, const AnfBookmark *bookmark)
{
  gboolean is_earlier = bookmark->snapshot->counter < page->snapshot->counter;
  const char *here = page->snapshot->path, *there = bookmark->snapshot->path;
  g_autoptr (AnfDiff) diff =
      anf_diff_read (is_earlier ? there : here, is_earlier ? here : there, NULL);
  AnfNode *node =
      diff != NULL ? find_by_id (is_earlier ? diff->before : diff->after, bookmark->id) : NULL;

  node = node != NULL ? anf_diff_follow (diff, node) : NULL;
  return node != NULL ? find_by_id (page->module, node->id) : NULL;
}

static AnfNode *
follow (const AnfPage *page, const AnfBookmark *bookmark)
{
  if (bookmark->id == NULL || bookmark->snapshot == NULL)
    return NULL;
  if (bookmark->snapshot == page->snapshot)
    return find_by_id (page->module, bookmark->id);
  if (page->diff != NULL && bookmark->snapshot == page->snapshot->previous)
    return follow_from_previous (page, bookmark->id);
  return follow_from_afar (page, bookmark);
}

static AnfPage *
load (const Request *request, GCancellable *cancellable, GError **error)
{
  const AnfSnapshot *snapshot = request->snapshot;
  g_autoptr (AnfPage) page = g_new0 (AnfPage, 1);

  /* A bad file before this one costs the diff, and no more. */
  page->snapshot = snapshot;
  if (snapshot->previous != NULL)
    page->diff = anf_diff_read (snapshot->previous->path, snapshot->path, NULL);
  page->module = page->diff != NULL ? anf_module_ref (page->diff->after)
                                    : anf_module_read (snapshot->path, error);
  if (page->module == NULL || g_cancellable_set_error_if_cancelled (cancellable, error))
    return NULL;
  page->scene =
      anf_scene_new (page->module, request->as_diff ? page->diff : NULL, NULL, cancellable, error);
  if (page->scene == NULL)
    return NULL;
  page->followed = follow (page, &request->bookmark);
  return g_steal_pointer (&page);
}

static void
load_in_thread (GTask *task, gpointer source, gpointer request, GCancellable *cancellable)
{
  GError *error = NULL;
  AnfPage *page;

  if (g_task_return_error_if_cancelled (task))
    return;
  page = load (request, cancellable, &error);
  if (page != NULL)
    g_task_return_pointer (task, page, (GDestroyNotify) anf_page_free);
  else
    g_task_return_error (task, error);
}

void
anf_page_load_async (AnfDump *dump, const AnfSnapshot *snapshot, gboolean as_diff,
                     const AnfBookmark *bookmark, GCancellable *cancellable,
                     GAsyncReadyCallback callback, gpointer data)
{
  g_autoptr (GTask) task = g_task_new (NULL, cancellable, callback, data);
  Request request = {
    anf_dump_ref (dump), snapshot, as_diff, { bookmark->snapshot, g_strdup (bookmark->id) }
  };

  g_task_set_task_data (task, g_memdup2 (&request, sizeof request), request_free);
  g_task_run_in_thread (task, load_in_thread);
}

AnfPage *
anf_page_load_finish (GAsyncResult *result, GError **error)
{
  return g_task_propagate_pointer (G_TASK (result), error);
}
