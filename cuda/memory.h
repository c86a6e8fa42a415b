/* The caching allocator. The driver's own calls are slow, and its free waits for the device. */
#pragma once

#include "cuda/device.h"

AnfCudaPool *anf_cuda_pool_new (void);

gpointer anf_cuda_alloc (guint id, gsize bytes, GError **error);
void anf_cuda_free (guint id, gpointer memory);

/* The rest need the device to be current. */

/* Gives the driver all that is cached. */
gboolean anf_cuda_pool_trim (AnfCudaDevice *device, GError **error);

/* Makes a call of DRIVER or CUBLAS once more after that, if it fails. Their libraries load code on
 * first use, and a lack of memory then shows as one of several statuses. */
#define RETRY(device, CALL, error, ...)                                                            \
  (CALL (NULL, __VA_ARGS__) || (anf_cuda_pool_trim (device, error) && CALL (error, __VA_ARGS__)))

/* The pool must know of every stream but the legacy one. Remove one only when it is idle. */
gboolean anf_cuda_pool_add_stream (AnfCudaDevice *device, GError **error);
void anf_cuda_pool_remove_stream (AnfCudaDevice *device);
