/* A pass and a kernel for the commands.
 *
 *   cc -shared -fPIC plugin.c $(pkg-config --cflags anfora) -o plugin.so
 *   anfora run model.onnx --plugin plugin.so */
#include <anfora.h>

/* Pow (x, 2) -> Mul (x, x) */
static AnfValue *
square (AnfRewrite *rewrite, gpointer user_data, GError **error)
{
  AnfValue *x = anf_rewrite_get (rewrite, "x");

  if (anf_value_get_rank (x) != anf_value_get_rank (anf_rewrite_get_root (rewrite)))
    return anf_rewrite_decline (rewrite, "the exponent adds dimensions");
  return anf_rewrite_add_op (rewrite, "Mul", NULL, (AnfValue *[]){ x, x }, 2);
}

/* Div (x, c) -> Mul (x, 1 / c) */
static AnfValue *
reciprocal (AnfRewrite *rewrite, gpointer user_data, GError **error)
{
  AnfTensor *divisor = anf_value_get_constant (anf_rewrite_get (rewrite, "divisor"));
  g_autoptr (AnfTensor) factor = anf_compute ("Reciprocal", NULL, &divisor, 1, NULL, error);
  AnfValue *args[2];

  if (factor == NULL)
    return NULL;
  args[0] = anf_rewrite_get (rewrite, "x");
  args[1] = anf_rewrite_add_constant (rewrite, factor);
  return anf_rewrite_add_op (rewrite, "Mul", NULL, args, 2);
}

static gboolean
leaky_relu (AnfTensor *const *args, guint n_args, const char *attrs, AnfTensor *result,
            gpointer user_data, GError **error)
{
  const float *x = anf_tensor_get_data (args[0]);
  float *y = anf_tensor_get_data (result);
  gint64 n_elements = 1;
  double alpha = 0.01;

  anf_attrs_read (attrs, "alpha", &alpha, 1);
  for (guint axis = 0; axis < anf_tensor_get_rank (result); axis++)
    n_elements *= anf_tensor_get_dims (result)[axis];
  for (gint64 i = 0; i < n_elements; i++)
    y[i] = x[i] < 0 ? (float) alpha * x[i] : x[i];
  return TRUE;
}

gboolean
anf_plugin_init (GError **error)
{
  return anf_pass_add ("cheaper", ANF_PASS_AFTER, "fuse_patterns", error)
         && anf_pass_add_rule ("cheaper", "square", "Pow(?x, 2)", square, NULL, NULL, error)
         && anf_pass_add_rule ("cheaper", "reciprocal", "Div(?x, ?divisor=const : f32)", reciprocal,
                               NULL, NULL, error)
         && anf_kernel_add ("leaky", "LeakyRelu", ANF_DTYPE_FLOAT32, leaky_relu, NULL, error);
}
