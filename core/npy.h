/* NumPy's .npy files. */
#pragma once

#include "core/tensor.h"

typedef struct
{
  AnfDType dtype;
  gboolean big_endian;
  gboolean fortran_order;
  guint rank;
  gint64 dims[ANF_MAX_RANK + 1];
  gsize length; /* with all that comes before the elements */
} AnfNpyHeader;

/* @contents are the first @length of a file's @file_bytes, which must hold all its elements. */
gboolean anf_npy_parse_header (const char *contents, gsize length, gsize file_bytes,
                               AnfNpyHeader *header, GError **error);
AnfTensor *anf_npy_decode (const AnfNpyHeader *header, const char *elements, GError **error);

/* Reads format versions 1 to 3, in either byte order, C or Fortran. */
AnfTensor *anf_npy_parse (const char *contents, gsize length, GError **error);
AnfTensor *anf_npy_load (const char *path, GError **error);

/* What comes before the tensor's bytes in its file. */
GString *anf_npy_header (const AnfTensor *tensor);

/* Writes bf16 as f32, which NumPy can compute with. */
gboolean anf_npy_save (const AnfTensor *tensor, const char *path, GError **error);
