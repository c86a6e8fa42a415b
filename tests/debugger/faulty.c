/* A plugin with wrong rules and kernels. The variable FAULT says which one it adds. */
#include <anfora.h>
#include <math.h>

static gint64
count_elements (const AnfTensor *tensor)
{
  gint64 count = 1;

  for (guint axis = 0; axis < anf_tensor_get_rank (tensor); axis++)
    count *= anf_tensor_get_dims (tensor)[axis];
  return count;
}

/* @fault is the way in which it is wrong. */
static gboolean
run_sin (AnfTensor *const *args, guint n_args, const char *attrs, AnfTensor *result, gpointer fault,
         GError **error)
{
  const float *x = anf_tensor_get_data (args[0]);
  float *y = anf_tensor_get_data (result);
  gint64 count = count_elements (result);

  if (g_str_equal (fault, "tail"))
    count--;
  for (gint64 i = 0; i < count; i++)
    y[i] = g_str_equal (fault, "series") ? x[i] - x[i] * x[i] * x[i] / 6 : sinf (x[i]);
  if (g_str_equal (fault, "nan"))
    y[0] = NAN;
  if (g_str_equal (fault, "stray"))
    y[-1] = 100;
  if (g_str_equal (fault, "error"))
    g_set_error (error, ANF_ERROR, ANF_ERROR_INVALID, "not today");
  return !g_str_equal (fault, "error");
}

/* Right but for ties, or but for large arguments. @op is the op's name. */
static gboolean
run_nearly (AnfTensor *const *args, guint n_args, const char *attrs, AnfTensor *result, gpointer op,
            GError **error)
{
  const float *x = anf_tensor_get_data (args[0]), *last = anf_tensor_get_data (args[n_args - 1]);
  gpointer y = anf_tensor_get_data (result);

  for (gint64 i = 0; i < count_elements (args[0]); i++)
    if (g_str_equal (op, "Greater"))
      ((guint8 *) y)[i] = x[i] >= last[i];
    else if (g_str_equal (op, "ArgMax"))
      *(gint64 *) y = i == 0 || x[i] >= x[*(gint64 *) y] ? i : *(gint64 *) y;
    else
      ((float *) y)[i] = g_str_equal (op, "Round") ? roundf (x[i]) : cosf (fmodf (x[i], 6.283F));
  return TRUE;
}

/* It adds *@shift to the steps, and sends ties up. The zero point is u8. */
static gboolean
run_quantize (AnfTensor *const *args, guint n_args, const char *attrs, AnfTensor *result,
              gpointer shift, GError **error)
{
  const float *x = anf_tensor_get_data (args[0]), *scale = anf_tensor_get_data (args[1]);
  const guint8 *zero_point = anf_tensor_get_data (args[2]);
  guint8 *y = anf_tensor_get_data (result);

  for (gint64 i = 0; i < count_elements (result); i++)
    y[i] = (guint8) CLAMP (floor (x[i] / *scale + 0.5 + *(double *) shift) + *zero_point, 0, 255);
  return TRUE;
}

static AnfValue *
distribute (AnfRewrite *rewrite, gpointer user_data, GError **error)
{
  AnfValue *x = anf_rewrite_get (rewrite, "x"), *y = anf_rewrite_get (rewrite, "y");

  return anf_rewrite_add_op (rewrite, "Add", NULL,
                             (AnfValue *[]){ anf_rewrite_add_op (rewrite, "Relu", NULL, &x, 1),
                                             anf_rewrite_add_op (rewrite, "Abs", NULL, &y, 1) },
                             2);
}

gboolean
anf_plugin_init (GError **error)
{
  const char *fault = g_getenv ("FAULT");
  static double shift;

  if (fault != NULL && g_ascii_isdigit (*fault))
    {
      shift = g_ascii_strtod (fault, NULL);
      return anf_kernel_add ("shifted", "QuantizeLinear", ANF_DTYPE_UINT8, run_quantize, &shift,
                             error);
    }
  if (g_strcmp0 (fault, "rule") == 0)
    return anf_pass_add ("mine", ANF_PASS_AFTER, "dce", error)
           && anf_pass_add_rule ("mine", "distribute", "Relu(Add!(?x, ?y))", distribute, NULL, NULL,
                                 error);
  if (fault != NULL && g_ascii_isupper (*fault))
    return anf_kernel_add ("nearly", fault,
                           g_str_equal (fault, "Greater")  ? ANF_DTYPE_BOOL
                           : g_str_equal (fault, "ArgMax") ? ANF_DTYPE_INT64
                                                           : ANF_DTYPE_FLOAT32,
                           run_nearly, (gpointer) fault, error);
  return anf_kernel_add ("sin", "Sin", ANF_DTYPE_FLOAT32, run_sin, (gpointer) fault, error);
}
