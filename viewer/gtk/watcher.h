/* Lists a dump on another thread, and again whenever files come, go or change. It polls, since
 * dumps often lie on network drives, which send no events, and their folders are deleted and made
 * anew. */
#pragma once

#include "dump/folder.h"

#include <gio/gio.h>

/* Emits "listed" when its dump or its error is new. */
#define ANF_TYPE_WATCHER (anf_watcher_get_type ())
G_DECLARE_FINAL_TYPE (AnfWatcher, anf_watcher, ANF, WATCHER, GObject)

AnfWatcher *anf_watcher_new (const char *path);
const char *anf_watcher_get_path (AnfWatcher *self);

/* NULL until it is first listed, while the folder is empty or missing, and while there is an error.
 */
AnfDump *anf_watcher_get_dump (AnfWatcher *self);
const GError *anf_watcher_get_error (AnfWatcher *self);
