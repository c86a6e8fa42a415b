/* Runs a .ir or .onnx model on ones, with 3 for each open size, and prints each output on a line.
 * cc run_model.c $(pkg-config --cflags --libs anfora) */
#include <anfora.h>

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfProgram) model = anf_program_load (argc == 2 ? argv[1] : "model.ir", &error);
  g_autoptr (GPtrArray) in = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_tensor_unref);
  g_autoptr (GPtrArray) out = NULL;

  for (guint i = 0; error == NULL && i < anf_program_get_n_inputs (model); i++)
    {
      const AnfInput *input = anf_program_get_input (model, i);
      g_autofree gint64 *dims = g_new (gint64, input->rank);

      for (guint axis = 0; axis < input->rank; axis++)
        dims[axis] = input->dims[axis] < 0 ? 3 : input->dims[axis];
      g_ptr_array_add (in, anf_tensor_new (input->dtype, input->rank, dims, &error));
      if (error == NULL)
        anf_tensor_fill (in->pdata[i], 1, NULL, &error);
    }
  out = error == NULL ? anf_program_run (model, (AnfTensor **) in->pdata, in->len, &error) : NULL;
  for (guint i = 0; error == NULL && i < out->len; i++)
    {
      AnfTensor *output = out->pdata[i];
      g_autoptr (AnfTensor) wide = anf_compute ("Cast", "{to: \"f64\"}", &output, 1, NULL, &error);
      gint64 count = wide != NULL;

      for (guint axis = 0; axis < anf_tensor_get_rank (output); axis++)
        count *= anf_tensor_get_dims (output)[axis];
      for (gint64 j = 0; j < count; j++)
        g_print ("%s%.9g", j > 0 ? " " : "", ((const double *) anf_tensor_get_data (wide))[j]);
      g_print ("\n");
    }
  if (error != NULL)
    g_printerr ("%s\n", error->message);
  return error != NULL;
}
