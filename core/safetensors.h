/* Checkpoints in the safetensors format: the length of a JSON header, the header, and raw data. */
#pragma once

#include "core/tensor.h"

typedef struct
{
  GString *name; /* UTF-8, which may hold NULs */
  AnfTensor *tensor;
} AnfNamedTensor;

/* An array of AnfNamedTensors, which owns their names and tensors. */
GArray *anf_checkpoint_new (void);
void anf_checkpoint_add (GArray *checkpoint, const char *name, gsize length, AnfTensor *tensor);

/* The tensors come in the header's order. Metadata is passed over. */
GArray *anf_safetensors_load (const char *path, GError **error);

/* The names must differ. If this fails, the old file stays. */
gboolean anf_safetensors_save (const GArray *checkpoint, const char *path, GError **error);
