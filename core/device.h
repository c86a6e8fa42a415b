/* What a type of device does for tensors and streams. The public functions check their arguments
 * and then call its driver. */
#pragma once

#include "core/tensor.h"

/* A stream that is NULL makes a function wait for its work. */
typedef struct
{
  AnfTensor *(*new_tensor) (guint id, AnfDType dtype, guint rank, const gint64 *dims,
                            GError **error);

  /* @element is the bytes of one. */
  gboolean (*fill) (AnfTensor *tensor, gconstpointer element, AnfStream *stream, GError **error);

  /* A copy between the CPU and another device is the other's to make. */
  gboolean (*copy) (const AnfTensor *source, AnfTensor *destination, AnfStream *stream,
                    GError **error);

  /* NULL if all work is done by the time that its call returns. */
  gboolean (*synchronize) (AnfStream *stream, GError **error);
} AnfDriver;

struct _AnfStream
{
  const AnfDriver *driver;
  AnfDevice device;
};

/* Fails, saying what is missing, if @device can't be used. */
const AnfDriver *anf_driver_find (AnfDevice device, GError **error);
