/* A .npy file, read some rows at a time. */
#pragma once

#include "ir/type.h"

typedef struct _AnfRows AnfRows;

/* Errors name the file. */
AnfRows *anf_rows_open (const char *path, GError **error);
void anf_rows_free (AnfRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfRows, anf_rows_free)

/* Of the whole array, which has an axis 0. */
const AnfTensorType *anf_rows_get_type (const AnfRows *rows);

AnfTensor *anf_rows_read (AnfRows *rows, gint64 first, gint64 count, GError **error);
