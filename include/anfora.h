/* Anfora's C interface: tensors, single ops, saved models, and passes and kernels of your own. */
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

typedef enum
{
  ANF_DEVICE_CPU,
  ANF_DEVICE_CUDA,
} AnfDeviceType;

/* The CPU's id is 0. Using a device that this build or machine lacks gives ANF_ERROR_UNSUPPORTED.
 */
typedef struct
{
  AnfDeviceType type;
  guint id;
} AnfDevice;

/* A queue of work for one device, which is done in order. A call that is given a stream may return
 * before its work is done: until the stream is synchronized, use that work's tensors only on the
 * same stream. They may be unref'd at once. A call that is given NULL returns when it is done. */
typedef struct _AnfStream AnfStream;

ANF_API AnfStream *anf_stream_new (AnfDevice device, GError **error);

/* Waits for the stream's work, and reports any failure that came too late for its own call. */
ANF_API gboolean anf_stream_synchronize (AnfStream *stream, GError **error);

/* Waits for the stream's work first. */
ANF_API void anf_stream_free (AnfStream *stream);

/* A dense, row-major array. */
typedef struct _AnfTensor AnfTensor;

/* On the CPU, or on @device. The elements start out undefined. */
ANF_API AnfTensor *anf_tensor_new (AnfDType dtype, guint rank, const gint64 *dims, GError **error);
ANF_API AnfTensor *anf_tensor_new_on (AnfDevice device, AnfDType dtype, guint rank,
                                      const gint64 *dims, GError **error);
ANF_API AnfTensor *anf_tensor_ref (AnfTensor *tensor);
ANF_API void anf_tensor_unref (AnfTensor *tensor);
ANF_API AnfDType anf_tensor_get_dtype (const AnfTensor *tensor);
ANF_API guint anf_tensor_get_rank (const AnfTensor *tensor);
ANF_API const gint64 *anf_tensor_get_dims (const AnfTensor *tensor);
ANF_API AnfDevice anf_tensor_get_device (const AnfTensor *tensor);

/* An address in the memory of the tensor's device. */
ANF_API gpointer anf_tensor_get_data (AnfTensor *tensor);

/* A float dtype rounds @value, and any other must hold it exactly. */
ANF_API gboolean anf_tensor_fill (AnfTensor *tensor, double value, AnfStream *stream,
                                  GError **error);

/* The two have one dtype and shape, on any devices. */
ANF_API gboolean anf_tensor_copy_to (const AnfTensor *source, AnfTensor *destination,
                                     AnfStream *stream, GError **error);

/* Applies the op of this name, such as "Softmax", on the device of @stream or of its
 * arguments, to which those on the CPU are copied. @attrs is NULL or as in
 * .ir files: "{axis: 1}". An argument that is left out is NULL. The result of an op that moves no
 * element, such as Reshape, may share the memory of its first argument. */
ANF_API AnfTensor *anf_compute (const char *op, const char *attrs, AnfTensor *const *args,
                                guint n_args, AnfStream *stream, GError **error);

/* A model, compiled when first run and again for each new set of input shapes. */
typedef struct _AnfProgram AnfProgram;

/* @path is an .onnx or .ir file. */
ANF_API AnfProgram *anf_program_load (const char *path, GError **error);
ANF_API void anf_program_free (AnfProgram *program);

/* What a program takes. Later versions may add members at the end. */
typedef struct
{
  const char *name;
  AnfDType dtype;
  guint rank;
  const gint64 *dims; /* -1 where the caller chooses the size */
} AnfInput;

ANF_API guint anf_program_get_n_inputs (const AnfProgram *program);

/* The program owns it. NULL if there is no input @index. */
ANF_API const AnfInput *anf_program_get_input (const AnfProgram *program, guint index);

/* Returns the outputs, an array that owns its AnfTensors. The inputs are only read, and several
 * threads may run one program at once. If an input is on a GPU, the program runs there, and its
 * outputs are there. */
ANF_API GPtrArray *anf_program_run (AnfProgram *program, AnfTensor *const *inputs, guint n_inputs,
                                    GError **error);

/* Passes of your own. They belong to the process, and a program that has been compiled is compiled
 * again once they change. */

typedef enum
{
  ANF_PASS_AFTER,
  ANF_PASS_BEFORE,
} AnfPassSide;

/* Puts a pass without rules beside the pass @anchor, anywhere between infer and memory_alloc. */
ANF_API gboolean anf_pass_add (const char *name, AnfPassSide side, const char *anchor,
                               GError **error);
ANF_API gboolean anf_pass_remove (const char *name, GError **error);

/* One place where a rule's pattern fits, and a tensor of the graph there or of the replacement.
 * Both live until the rule's function returns. */
typedef struct _AnfRewrite AnfRewrite;
typedef struct _AnfValue AnfValue;

/* Returns what replaces the pattern's root, with its dtype and shape, or NULL to leave it. Setting
 * @error fails the compilation. Several threads may call it at once. */
typedef AnfValue *(*AnfRuleFunc) (AnfRewrite *rewrite, gpointer user_data, GError **error);

/* A pass tries its rules in the order that they were added, until none fires. @destroy may be NULL,
 * and is called on failure too. */
ANF_API gboolean anf_pass_add_rule (const char *pass, const char *name, const char *pattern,
                                    AnfRuleFunc func, gpointer user_data, GDestroyNotify destroy,
                                    GError **error);

/* A mistake in one of these gives NULL, and fails the compilation once the rule returns. So their
 * results can be passed on unchecked. */
ANF_API AnfValue *anf_rewrite_get_root (AnfRewrite *rewrite);

/* @variable has no '?'. Also NULL if it is in an alternative that was not taken. */
ANF_API AnfValue *anf_rewrite_get (AnfRewrite *rewrite, const char *variable);

/* The arguments are as for anf_compute(). */
ANF_API AnfValue *anf_rewrite_add_op (AnfRewrite *rewrite, const char *op, const char *attrs,
                                      AnfValue *const *args, guint n_args);

/* Copies @tensor. */
ANF_API AnfValue *anf_rewrite_add_constant (AnfRewrite *rewrite, const AnfTensor *tensor);
ANF_API AnfValue *anf_rewrite_add_scalar (AnfRewrite *rewrite, AnfDType dtype, double value);

/* Leaves a remark in the snapshot on why the rule does not fire. Returns NULL. */
ANF_API AnfValue *anf_rewrite_decline (AnfRewrite *rewrite, const char *format, ...)
    G_GNUC_PRINTF (2, 3);

ANF_API AnfDType anf_value_get_dtype (const AnfValue *value);
ANF_API guint anf_value_get_rank (const AnfValue *value);

/* -1 where the size is not known yet. */
ANF_API const gint64 *anf_value_get_dims (const AnfValue *value);

/* Only for reading. NULL unless @value is a constant. */
ANF_API AnfTensor *anf_value_get_constant (const AnfValue *value);

/* The op that gives @value, or NULL, and the attributes that it states: "{axis: 1}" or "{}". */
ANF_API const char *anf_value_get_op (const AnfValue *value);
ANF_API const char *anf_value_get_attrs (AnfValue *value);

/* Reads the number, or the first @n_numbers of the list, that @attrs has for @name. Returns how
 * many it has, which is 0 for an attribute that is not stated. */
ANF_API guint anf_attrs_read (const char *attrs, const char *name, double *numbers,
                              guint n_numbers);

/* Fills @result from @args, of which those left out are NULL. An elementwise op's result may be in
 * the memory of an argument. Several threads may call it at once. */
typedef gboolean (*AnfKernelFunc) (AnfTensor *const *args, guint n_args, const char *attrs,
                                   AnfTensor *result, gpointer user_data, GError **error);

/* From now on, compiled programs run @func on the CPU for each @op whose result has @dtype. */
ANF_API gboolean anf_kernel_add (const char *name, const char *op, AnfDType dtype,
                                 AnfKernelFunc func, gpointer user_data, GError **error);

/* A plugin defines this, to add its passes and kernels. The commands call it for --plugin. */
ANF_API gboolean anf_plugin_init (GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfStream, anf_stream_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfTensor, anf_tensor_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfProgram, anf_program_free)

G_END_DECLS
