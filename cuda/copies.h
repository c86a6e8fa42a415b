/* Copying to, from and on the device. */
#pragma once

#include "cuda/queue.h"

gboolean anf_cuda_upload (AnfCudaQueue *queue, gpointer to, gconstpointer from, gsize bytes,
                          GError **error);
gboolean anf_cuda_download (AnfCudaQueue *queue, gpointer to, gconstpointer from, gsize bytes,
                            GError **error);
gboolean anf_cuda_copy (AnfCudaQueue *queue, gpointer to, gconstpointer from, guint from_id,
                        gsize bytes, GError **error);
gboolean anf_cuda_fill (AnfCudaQueue *queue, gpointer to, gconstpointer element,
                        gsize element_bytes, gint64 count, GError **error);

/* Its device must be current, and its queue idle. */
void anf_cuda_staging_free (AnfCudaStaging *staging);
