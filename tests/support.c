#include "tests/support.h"

#include "dump/text/text.h"
#include "ir/build.h"
#include "program/program.h"

#include <math.h>

AnfTensor *
test_random_tensor (AnfDType dtype, guint rank, const gint64 *dims, double low, double high)
{
  AnfTensor *tensor = anf_tensor_new (dtype, rank, dims, NULL);

  for (gint64 i = 0; i < tensor->n_elements; i++)
    if (anf_dtype_is_float (dtype))
      anf_tensor_set_real (tensor, i, g_test_rand_double_range (low, high));
    else
      anf_tensor_set_integer (tensor, i,
                              g_test_rand_int_range (0, dtype == ANF_DTYPE_BOOL ? 2 : 9));
  return tensor;
}

char *
test_read (const char *path)
{
  char *text = NULL;

  g_assert_true (g_file_get_contents (path, &text, NULL, NULL));
  return text;
}

AnfModule *
test_parse (const char *text)
{
  g_autoptr (GError) error = NULL;
  AnfModule *module = anf_text_parse (text, strlen (text), "test.ir", &error);
  g_autoptr (GPtrArray) nodes = NULL;

  g_assert_no_error (error);
  g_assert_cmpuint (module->warnings->len, ==, 0);
  nodes = anf_module_list_nodes (module);
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      const AnfTensorType *type;
      gboolean is_positive = g_strcmp0 (node->file, "positive") == 0;

      if (!is_positive && g_strcmp0 (node->file, "seeded") != 0)
        continue;
      type = anf_node_tensor_type (node);
      node->value = test_random_tensor (type->dtype, type->rank, type->dims, is_positive ? 0.5 : -1,
                                        is_positive ? 1.5 : 1);
    }
  return module;
}

GPtrArray *
test_inputs (const AnfModule *module)
{
  GPtrArray *inputs = anf_tensor_array_new ();

  for (guint i = 0; i < module->entry->parameters->len; i++)
    {
      const AnfNode *parameter = anf_graph_parameter (module->entry, i);
      AnfTensorType type = *anf_node_tensor_type (parameter);

      for (guint axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] < 0)
          type.dims[axis] = 3;
      g_ptr_array_add (inputs, parameter->value != NULL
                                   ? anf_tensor_ref (parameter->value)
                                   : test_random_tensor (type.dtype, type.rank, type.dims, -1, 1));
    }
  return inputs;
}

static GPtrArray *
run_copy (const AnfModule *module, const AnfProgramOptions *options, GPtrArray *inputs)
{
  g_autoptr (AnfModule) copy = anf_module_copy (module);
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfProgram) program = anf_program_new (copy, options, &error);
  GPtrArray *outputs;

  g_assert_no_error (error);
  /* The second run finds the first one's leavings in the arena. */
  outputs = anf_program_run (program, (AnfTensor **) inputs->pdata, inputs->len, &error);
  g_assert_no_error (error);
  if (!options->interpret)
    {
      g_autoptr (GPtrArray) again =
          anf_program_run (program, (AnfTensor **) inputs->pdata, inputs->len, NULL);

      g_assert_true (anf_tensors_move (outputs, ANF_CPU, NULL)
                     && anf_tensors_move (again, ANF_CPU, NULL));
      g_assert_true (test_outputs_agree (outputs, again, 0));
    }
  return outputs;
}

GPtrArray *
test_interpret (const AnfModule *module, GPtrArray *inputs)
{
  return run_copy (module, &(AnfProgramOptions){ .interpret = TRUE }, inputs);
}

GPtrArray *
test_compile_and_run (const AnfModule *module, const char *const *disabled, GPtrArray *inputs)
{
  return run_copy (module, &(AnfProgramOptions){ .disabled = disabled }, inputs);
}

gboolean
test_tensors_agree (const AnfTensor *expected, const AnfTensor *actual, double tolerance)
{
  double largest = 1;

  if (!anf_dtype_is_float (expected->dtype))
    return anf_tensor_equal (expected, actual);
  if (expected->dtype != actual->dtype || expected->rank != actual->rank
      || memcmp (expected->dims, actual->dims, sizeof actual->dims) != 0)
    return FALSE;
  for (gint64 i = 0; i < expected->n_elements; i++)
    if (isfinite (anf_tensor_get_real (expected, i)))
      largest = MAX (largest, fabs (anf_tensor_get_real (expected, i)));
  for (gint64 i = 0; i < expected->n_elements; i++)
    {
      double want = anf_tensor_get_real (expected, i), got = anf_tensor_get_real (actual, i);

      if (want != got && !(isnan (want) && isnan (got))
          && !(fabs (want - got) <= tolerance * largest))
        {
          g_test_message ("element %" G_GINT64_FORMAT " is %.9g, not %.9g", i, got, want);
          return FALSE;
        }
    }
  return TRUE;
}

gboolean
test_outputs_agree (GPtrArray *expected, GPtrArray *actual, double tolerance)
{
  gboolean agree = expected->len == actual->len;

  for (guint i = 0; agree && i < expected->len; i++)
    agree = test_tensors_agree (expected->pdata[i], actual->pdata[i], tolerance);
  return agree;
}

char *
test_print (const AnfModule *module)
{
  GString *text = anf_text_print (module);
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfModule) parsed = anf_text_parse (text->str, text->len, "printed.ir", &error);
  g_autoptr (GString) again = NULL;

  g_assert_no_error (error);
  again = anf_text_print (parsed);
  g_assert_cmpstr (again->str, ==, text->str);
  return g_string_free (text, FALSE);
}
