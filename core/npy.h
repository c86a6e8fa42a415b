/* NumPy's .npy files. */
#pragma once

#include "core/tensor.h"

/* Reads format versions 1 to 3, in either byte order, C or Fortran. */
AnfTensor *anf_npy_parse (const char *contents, gsize length, GError **error);
AnfTensor *anf_npy_load (const char *path, GError **error);

/* What comes before the tensor's bytes in its file. */
GString *anf_npy_header (const AnfTensor *tensor);

/* Writes bf16 as f32, which NumPy can compute with. */
gboolean anf_npy_save (const AnfTensor *tensor, const char *path, GError **error);
