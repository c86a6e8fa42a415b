#include "tests/cuda-support.h"

#include "dump/text/literals.h"
#include "ir/build.h"
#include "passes/pass.h"
#include "program/program.h"
#include "runtime/backend.h"

static AnfAttrs *
scan_attrs (const char *text)
{
  AnfScanner scanner;
  AnfAttrs *attrs;

  anf_scanner_init (&scanner, text, strlen (text), "attrs");
  attrs = anf_scan_attrs (&scanner);
  g_assert_no_error (scanner.error);
  anf_scanner_clear (&scanner);
  return attrs;
}

/* Gives the reference's result, or with @only_chooses checks for a kernel and gives NULL. */
static AnfTensor *
examine (TestCall given, gboolean only_chooses)
{
  g_autoptr (AnfAttrs) attrs = given.attrs != NULL ? scan_attrs (given.attrs) : NULL;
  g_autofree AnfOperand *args = g_new (AnfOperand, given.n_args);
  AnfCall call = { anf_op_find (given.op), attrs, given.n_args, args };
  g_autoptr (GError) error = NULL;
  AnfTensor *result = NULL;
  AnfTensorType type;

  for (guint i = 0; i < given.n_args; i++)
    args[i] = anf_operand_of (given.args[i]);
  if (!only_chooses)
    result = anf_call_evaluate (&call, &error);
  else if (anf_call_infer (&call, &type, &error))
    g_assert_nonnull (anf_cuda_backend.choose_eager_kernel (&call, &type));
  g_assert_no_error (error);
  return result;
}

AnfTensor *
test_cuda_reference (TestCall call)
{
  return examine (call, FALSE);
}

static AnfTensor *
upload (const AnfTensor *tensor, guint shift)
{
  g_autoptr (GError) error = NULL;
  AnfTensor *room = anf_tensor_new_on (TEST_CUDA, tensor->dtype, 1,
                                       (gint64[]){ tensor->n_elements + shift }, &error);
  AnfTensor *copy;

  g_assert_no_error (error);
  copy = anf_tensor_new_wrapping (tensor->dtype, tensor->rank, tensor->dims,
                                  (char *) room->data + shift * anf_dtype_size (tensor->dtype),
                                  room, (GDestroyNotify) anf_tensor_unref);
  copy->device = TEST_CUDA;
  anf_tensor_transfer (tensor, copy, NULL, &error);
  g_assert_no_error (error);
  return copy;
}

AnfTensor *
test_cuda_compute (TestCall call, guint shift, GError **error)
{
  g_autoptr (GPtrArray) args = anf_tensor_array_new ();
  g_autoptr (AnfTensor) result = NULL;

  examine (call, TRUE);
  for (guint i = 0; i < call.n_args; i++)
    g_ptr_array_add (args, call.args[i] != NULL ? upload (call.args[i], shift) : NULL);
  result = anf_compute (call.op, call.attrs, (AnfTensor **) args->pdata, args->len, NULL, error);
  if (result == NULL)
    return NULL;
  g_assert_true (anf_tensor_is_remote (result));
  return anf_tensor_copy_on (result, ANF_CPU, NULL, error);
}

void
test_cuda_check (TestCall call, double tolerance)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfTensor) expected = test_cuda_reference (call);
  g_autoptr (AnfTensor) actual =
      test_cuda_compute (call, g_test_rand_int_range (0, 4) == 0, &error);
  g_autoptr (GString) types = g_string_new (NULL);

  g_assert_no_error (error);
  if (tolerance == 0 ? anf_tensor_equal (expected, actual)
                     : test_tensors_agree (expected, actual, tolerance))
    return;
  for (guint i = 0; i < call.n_args; i++)
    if (call.args[i] != NULL)
      {
        AnfTensorType type = anf_tensor_type_of (call.args[i]);

        anf_tensor_type_append (&type, g_string_append_c (types, ' '));
      }
  g_error ("%s %s differs on%s", call.op, call.attrs != NULL ? call.attrs : "{}", types->str);
}

AnfModule *
test_cuda_compile (const AnfModule *module)
{
  AnfModule *copy = anf_module_copy (module);
  g_autoptr (GError) error = NULL;

  for (const AnfPass *pass = anf_passes; pass->name != NULL && error == NULL; pass++)
    anf_pass_run (pass, &(AnfCompilation){ copy, &anf_cuda_backend }, &error);
  g_assert_no_error (error);
  return copy;
}

static void
check_no_fallback (const AnfModule *module)
{
  g_autoptr (AnfModule) compiled = test_cuda_compile (module);
  g_autofree char *text = test_print (compiled);

  g_assert_null (strstr (text, "no GPU kernel"));
  g_assert_nonnull (strstr (text, "kernel cuda-"));
}

GPtrArray *
test_cuda_run (const AnfModule *module, GPtrArray *inputs)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) uploaded = anf_tensor_array_new ();
  g_autoptr (AnfModule) copy = anf_module_copy (module);
  g_autoptr (AnfProgram) program = anf_program_new (copy, NULL, &error);
  g_autoptr (GPtrArray) outputs = NULL;
  GPtrArray *downloaded = anf_tensor_array_new ();

  g_assert_no_error (error);
  check_no_fallback (module);
  for (guint i = 0; i < inputs->len; i++)
    g_ptr_array_add (uploaded, upload (inputs->pdata[i], 0));
  outputs = anf_program_run (program, (AnfTensor **) uploaded->pdata, uploaded->len, &error);
  for (guint i = 0; error == NULL && i < outputs->len; i++)
    g_ptr_array_add (downloaded, anf_tensor_copy_on (outputs->pdata[i], ANF_CPU, NULL, &error));
  g_assert_no_error (error);
  return downloaded;
}

void
test_cuda_check_module (const AnfModule *module, double tolerance)
{
  g_autoptr (GPtrArray) inputs = test_inputs (module);
  g_autoptr (GPtrArray) expected = test_interpret (module, inputs);
  g_autoptr (GPtrArray) actual = test_cuda_run (module, inputs);

  g_assert_true (test_outputs_agree (expected, actual, tolerance));
}
