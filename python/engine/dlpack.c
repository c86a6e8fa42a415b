/* DLPack's capsules, in the form without a version, which every consumer takes. */
#include "python/engine/engine.h"

#include "core/cuda.h"
#include "core/error.h"

#include <dlpack/dlpack.h>

#define UNUSED_CAPSULE "dltensor"
#define USED_CAPSULE "used_dltensor"

/* Debian 12's header lacks kDLBool. */
#define DLPACK_BOOL 6

static DLDataType
describe_dtype (AnfDType dtype)
{
  guint8 code = dtype == ANF_DTYPE_BOOL       ? DLPACK_BOOL
                : dtype == ANF_DTYPE_BFLOAT16 ? kDLBfloat
                : anf_dtype_is_float (dtype)  ? kDLFloat
                : anf_dtype_least (dtype) < 0 ? kDLInt
                                              : kDLUInt;

  return (DLDataType){ code, anf_dtype_size (dtype) * CHAR_BIT, 1 };
}

static void
end_loan (DLManagedTensor *loan)
{
  anf_tensor_unref (loan->manager_ctx);
  g_free (loan);
}

static void
drop_capsule (PyObject *capsule)
{
  if (PyCapsule_IsValid (capsule, UNUSED_CAPSULE))
    end_loan (PyCapsule_GetPointer (capsule, UNUSED_CAPSULE));
}

PyObject *
anf_py_array_export (PyObject *array, PyObject *unused)
{
  AnfTensor *tensor = anf_py_array_tensor (anf_py_engine_of (array), array);
  g_autoptr (GError) error = NULL;
  DLManagedTensor *loan;
  PyObject *capsule;

  if (!anf_device_check (tensor->device, &error))
    return anf_py_raise (error);
  loan = g_new (DLManagedTensor, 1);
  *loan = (DLManagedTensor){
    { tensor->data,
      { anf_tensor_is_remote (tensor) ? kDLCUDA : kDLCPU, (int) tensor->device.id },
      (int) tensor->rank,
      describe_dtype (tensor->dtype),
      tensor->dims },
    anf_tensor_ref (tensor),
    end_loan,
  };
  capsule = PyCapsule_New (loan, UNUSED_CAPSULE, drop_capsule);
  if (capsule == NULL)
    end_loan (loan);
  return capsule;
}

static AnfDType
find_dtype (DLDataType wanted)
{
  for (AnfDType dtype = ANF_DTYPE_FLOAT32; dtype < ANF_DTYPE_BFLOAT16; dtype++)
    if (anf_dtype_is_valid (dtype) && describe_dtype (dtype).code == wanted.code
        && describe_dtype (dtype).bits == wanted.bits && wanted.lanes == 1)
      return dtype;
  return ANF_DTYPE_NONE;
}

static gboolean
is_dense (const DLTensor *lent)
{
  gint64 stride = 1;

  if (lent->strides == NULL || anf_dims_product (lent->ndim, lent->shape) == 0)
    return TRUE;
  for (int axis = lent->ndim; axis-- > 0; stride *= lent->shape[axis])
    if (lent->shape[axis] != 1 && lent->strides[axis] != stride)
      return FALSE;
  return TRUE;
}

/* The owner may use the memory again at once, on a stream of its own. */
static void
give_back (gpointer data)
{
  DLManagedTensor *loan = data;
  AnfDevice device = { ANF_DEVICE_CUDA, loan->dl_tensor.device.device_id };
  g_autoptr (GError) error = NULL;

  if (!anf_cuda->wait (anf_device_stream (device, NULL)->queue, &error))
    anf_warn ("%s", error->message);
  if (loan->deleter != NULL)
    loan->deleter (loan);
}

PyObject *
anf_py_import_array (PyObject *module, PyObject *capsule)
{
  DLManagedTensor *loan = PyCapsule_GetPointer (capsule, UNUSED_CAPSULE);
  g_autoptr (AnfTensor) tensor = NULL;
  g_autoptr (GError) error = NULL;
  const DLTensor *lent;
  AnfDevice device;

  if (loan == NULL)
    return NULL;
  lent = &loan->dl_tensor;
  device = (AnfDevice){ ANF_DEVICE_CUDA, lent->device.device_id };
  if (lent->device.device_type != kDLCUDA || find_dtype (lent->dtype) == ANF_DTYPE_NONE)
    return PyErr_Format (PyExc_BufferError, "no tensor can have this array's dtype or device");
  if (!anf_dims_check (lent->ndim, lent->shape, &error)
      || anf_device_stream (device, &error) == NULL)
    return anf_py_raise (error);
  if (!is_dense (lent)
      || ((guintptr) lent->data + lent->byte_offset) % (lent->dtype.bits / CHAR_BIT) != 0)
    return PyErr_Format (
        PyExc_BufferError,
        "an array on a GPU can be shared only if it is contiguous and aligned; copy it first");
  if (PyCapsule_SetName (capsule, USED_CAPSULE) < 0)
    return NULL;
  tensor = anf_tensor_new_wrapping (find_dtype (lent->dtype), lent->ndim, lent->shape,
                                    (char *) lent->data + lent->byte_offset, loan, give_back);
  tensor->device = device;
  return anf_py_array_new (PyModule_GetState (module), tensor);
}
