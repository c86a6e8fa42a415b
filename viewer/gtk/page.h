/* One snapshot, read and laid out for the window on another thread. */
#pragma once

#include "dump/folder.h"
#include "viewer/scene/scene.h"

/* A node, named so that it outlives the module that it was read into. */
typedef struct
{
  const AnfSnapshot *snapshot;
  char *id; /* NULL for no node */
} AnfBookmark;

void anf_bookmark_clear (AnfBookmark *bookmark);

typedef struct
{
  const AnfSnapshot *snapshot;
  AnfModule *module;
  AnfDiff *diff; /* from the stage before, or NULL; there even if the scene doesn't show it */
  AnfScene *scene;
  AnfNode *followed; /* what the bookmarked node is in this scene, or NULL */
} AnfPage;

void anf_page_free (AnfPage *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfPage, anf_page_free)

/* @snapshot and @bookmark's are of @dump. */
void anf_page_load_async (AnfDump *dump, const AnfSnapshot *snapshot, gboolean as_diff,
                          const AnfBookmark *bookmark, GCancellable *cancellable,
                          GAsyncReadyCallback callback, gpointer data);
AnfPage *anf_page_load_finish (GAsyncResult *result, GError **error);

/* @node is of the page's module, or of the one before it. */
AnfBookmark anf_page_bookmark (const AnfPage *page, const AnfNode *node);
