/* Anfora's C interface: load a model, give it tensors, get tensors back. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define ANF_API __attribute__ ((visibility ("default")))

#define ANF_ERROR (anf_error_quark ())
ANF_API GQuark anf_error_quark (void);

/* Failures to read or write a file come in the G_FILE_ERROR domain. */
typedef enum
{
  ANF_ERROR_INVALID,     /* a malformed file, graph or argument */
  ANF_ERROR_TYPE,        /* shapes or dtypes that don't fit */
  ANF_ERROR_UNSUPPORTED, /* valid, but beyond our ops or limits */
  ANF_ERROR_MEMORY,
  ANF_ERROR_ASSERTION, /* an Assert in the model */
} AnfError;

/* Numbered as in ONNX. A bool takes one byte, 0 or 1. */
typedef enum
{
  ANF_DTYPE_FLOAT32 = 1,
  ANF_DTYPE_UINT8 = 2,
  ANF_DTYPE_INT8 = 3,
  ANF_DTYPE_UINT16 = 4,
  ANF_DTYPE_INT16 = 5,
  ANF_DTYPE_INT32 = 6,
  ANF_DTYPE_INT64 = 7,
  ANF_DTYPE_BOOL = 9,
  ANF_DTYPE_FLOAT16 = 10,
  ANF_DTYPE_FLOAT64 = 11,
  ANF_DTYPE_UINT32 = 12,
  ANF_DTYPE_BFLOAT16 = 16,
} AnfDType;

/* A dense, row-major array. */
typedef struct _AnfTensor AnfTensor;

/* The elements start out undefined. */
ANF_API AnfTensor *anf_tensor_new (AnfDType dtype, guint rank, const gint64 *dims, GError **error);
ANF_API AnfTensor *anf_tensor_ref (AnfTensor *tensor);
ANF_API void anf_tensor_unref (AnfTensor *tensor);
ANF_API AnfDType anf_tensor_get_dtype (const AnfTensor *tensor);
ANF_API guint anf_tensor_get_rank (const AnfTensor *tensor);
ANF_API const gint64 *anf_tensor_get_dims (const AnfTensor *tensor);
ANF_API gpointer anf_tensor_get_data (AnfTensor *tensor);

/* A model, compiled when first run and again for each new set of input shapes. */
typedef struct _AnfProgram AnfProgram;

/* @path is an .onnx or .ir file. */
ANF_API AnfProgram *anf_program_load (const char *path, GError **error);
ANF_API void anf_program_free (AnfProgram *program);

/* Returns the outputs, an array that owns its AnfTensors. The inputs are only read, and several
 * threads may run one program at once. */
ANF_API GPtrArray *anf_program_run (AnfProgram *program, AnfTensor *const *inputs, guint n_inputs,
                                    GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfTensor, anf_tensor_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfProgram, anf_program_free)

G_END_DECLS
