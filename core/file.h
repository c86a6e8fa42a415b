/* Reading files whole, and writing them so that they appear whole or not at all. */
#pragma once

#include <glib.h>

/* Sets a G_FILE_ERROR from errno, as "cannot VERB PATH: cause". Returns FALSE. */
gboolean anf_file_fail (GError **error, const char *verb, const char *path);

/* Reads at most @limit bytes of a regular file, and ends them with a NUL. */
char *anf_file_read (const char *path, gsize limit, gsize *length, GError **error);

/* Gives back the memory of a part of such contents, which then can't be read. It pays from
 * this size. */
#define ANF_FILE_RELEASE_BYTES (2 << 20)
void anf_file_release (const char *start, const char *end);

/* A number that changes when the file does; 0 if there is none. */
gint64 anf_file_stamp (const char *path);

/* Whether both can be read, and hold the same bytes. */
gboolean anf_files_are_equal (const char *a, const char *b);

/* Whether it can be read, and holds @header and then @data. */
gboolean anf_file_holds (const char *path, const GString *header, gconstpointer data, gsize length);

/* The path of @relative from the folder of the file @owner, which it must not leave by "..", "/" or
 * a link. If @owner is itself a link, the folder of its target counts too. */
char *anf_file_resolve_beside (const char *owner, const char *relative, GError **error);

/* Case is ignored. @extension includes the dot, and may be any end of a name, such as ".pb.gz". */
gboolean anf_file_has_extension (const char *path, const char *extension);

/* A file being written. It has no name until it is published, so a process that dies leaves
 * nothing behind. On file systems that can't do that, it has a hidden name. */
typedef struct _AnfFileDraft AnfFileDraft;

AnfFileDraft *anf_file_draft_new (const char *folder, GError **error);
gboolean anf_file_draft_append (AnfFileDraft *draft, gconstpointer data, gsize length,
                                GError **error);

/* Fails with G_FILE_ERROR_EXIST if @path is taken, and can then be tried with another. */
gboolean anf_file_draft_publish (AnfFileDraft *draft, const char *path, GError **error);

/* Publishes it over any file at @path, once it is safely on the disk. */
gboolean anf_file_draft_replace (AnfFileDraft *draft, const char *path, GError **error);
void anf_file_draft_free (AnfFileDraft *draft);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfFileDraft, anf_file_draft_free)

/* Creates or replaces @path. If that fails, the old contents stay. */
gboolean anf_file_write (const char *path, gconstpointer data, gsize length, GError **error);
gboolean anf_file_write_with_header (const char *path, const GString *header, gconstpointer data,
                                     gsize length, GError **error);
