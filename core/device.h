/* What a type of device does for tensors and streams. The public functions check their arguments
 * and then call its driver. */
#pragma once

#include "core/tensor.h"

#define ANF_CPU ((AnfDevice){ ANF_DEVICE_CPU, 0 })

typedef struct
{
  AnfTensor *(*new_tensor) (guint id, AnfDType dtype, guint rank, const gint64 *dims,
                            GError **error);

  /* @element is the bytes of one. */
  gboolean (*fill) (AnfTensor *tensor, gconstpointer element, AnfStream *stream, GError **error);

  /* A copy between the CPU and another device is the other's to make. */
  gboolean (*copy) (const AnfTensor *source, AnfTensor *destination, AnfStream *stream,
                    GError **error);

  /* The rest are NULL if all work is done by the time that its call returns. */
  gpointer (*open_queue) (guint id, gboolean is_main, GError **error);
  void (*close_queue) (gpointer queue);
  gboolean (*synchronize) (AnfStream *stream, GError **error);
  gboolean (*begin_run) (AnfStream *stream, GError **error);
  gboolean (*end_run) (AnfStream *stream, GError **error);
} AnfDriver;

struct _AnfStream
{
  const AnfDriver *driver;
  AnfDevice device;
  gpointer queue;
  GPtrArray *destinations; /* the CPU's tensors that its work has yet to fill */
};

extern const AnfDriver anf_cuda_driver;

static inline gboolean
anf_device_equal (AnfDevice a, AnfDevice b)
{
  return a.type == b.type && a.id == b.id;
}

static inline gboolean
anf_tensor_is_remote (const AnfTensor *tensor)
{
  return tensor->device.type != ANF_DEVICE_CPU;
}

/* "cpu" or "cuda:N". The parser takes "cuda" too. */
char *anf_device_to_string (AnfDevice device);
gboolean anf_device_parse (const char *name, AnfDevice *device, GError **error);

/* The stream that programs and eager ops use. It fails, saying what is missing, if @device can't be
 * used; once it has not, or a tensor is on @device, it never does. */
AnfStream *anf_device_stream (AnfDevice device, GError **error);

/* Around a program's run, so that no other thread hears of its failures. The second reports them,
 * and waits only if some of the work can fail. */
gboolean anf_stream_begin_run (AnfStream *stream, GError **error);
gboolean anf_stream_end_run (AnfStream *stream, GError **error);

/* Reports a failure of the work so far, before its results go where they would escape that. */
gboolean anf_device_check (AnfDevice device, GError **error);

/* Before the CPU reads @tensor for @stream, which may be NULL, and may have yet to fill it. */
gboolean anf_stream_await (AnfStream *stream, const AnfTensor *tensor, GError **error);

/* Copies all of @source to the start of @destination. They may be one, and need not be ref'able.
 * A @destination on the CPU is filled when it returns. A NULL @stream is the device's own. */
gboolean anf_tensor_transfer (const AnfTensor *source, AnfTensor *destination, AnfStream *stream,
                              GError **error);

/* Memory for any use, as a tensor of bytes. */
AnfTensor *anf_buffer_new (AnfDevice device, gint64 bytes, GError **error);

/* A copy on @device, made in the same way. */
AnfTensor *anf_tensor_copy_on (const AnfTensor *tensor, AnfDevice device, AnfStream *stream,
                               GError **error);

/* The same, or another reference if it is there already. */
AnfTensor *anf_tensor_move (AnfTensor *tensor, AnfDevice device, GError **error);

/* Replaces each of an array's tensors with that. */
gboolean anf_tensors_move (GPtrArray *tensors, AnfDevice device, GError **error);
