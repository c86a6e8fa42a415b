/* The tuned kernels against the reference, on random shapes, for each instruction set. */
#include "core/pool.h"
#include "kernels/cpu/cpu.h"
#include "kernels/reference/reference.h"
#include "tests/support.h"

#include <math.h>

#define N_CASES 150
#define TOLERANCE 1e-5
#define GUARD_FLOATS 64
#define GUARD 12345.0f

static gint64
pick (gint64 least, gint64 most)
{
  return g_test_rand_int_range (least, most + 1);
}

static AnfTensor *
random_floats (guint rank, const gint64 *dims)
{
  return test_random_tensor (ANF_DTYPE_FLOAT32, rank, dims, -1, 1);
}

static void
plant_specials (AnfTensor *tensor)
{
  static const double specials[] = { NAN, INFINITY, -INFINITY };

  if (tensor->n_elements > 0 && pick (0, 3) == 0)
    anf_tensor_set_real (tensor, pick (0, tensor->n_elements - 1), specials[pick (0, 2)]);
}

static AnfTensor *
to_nhwc (const AnfTensor *image)
{
  const gint64 *dims = image->dims;
  AnfTensor *result =
      anf_tensor_new (image->dtype, 4, (gint64[]){ dims[0], dims[2], dims[3], dims[1] }, NULL);

  if (result->n_elements > 0)
    anf_reference_transpose (image, (guint[]){ 0, 2, 3, 1 }, result);
  return result;
}

/* Room for a result like @like, between guards. */
static float *
new_guarded (const AnfTensor *like)
{
  float *memory = g_new (float, like->n_elements + 2 * GUARD_FLOATS);

  for (gint64 i = 0; i < like->n_elements + 2 * GUARD_FLOATS; i++)
    memory[i] = GUARD;
  return memory;
}

static void
check_guarded (const AnfTensor *expected, float *memory)
{
  AnfTensor actual;

  anf_tensor_init (&actual, expected->dtype, expected->rank, expected->dims, memory + GUARD_FLOATS);
  g_assert_true (test_tensors_agree (expected, &actual, TOLERANCE));
  for (gint64 i = 0; i < GUARD_FLOATS; i++)
    g_assert_true (memory[i] == GUARD && memory[GUARD_FLOATS + expected->n_elements + i] == GUARD);
}

static AnfWindowAxis
random_axis (gint64 largest_kernel, gint64 most_extra)
{
  AnfWindowAxis axis = { .kernel = pick (1, largest_kernel),
                         .stride = pick (1, 3),
                         .dilation = pick (0, 3) == 0 ? 2 : 1 };
  gint64 span = (axis.kernel - 1) * axis.dilation + 1;

  axis.pad_begin = pick (0, axis.kernel - 1);
  axis.pad_end = pick (0, axis.kernel - 1);
  axis.input = MAX (span - axis.pad_begin - axis.pad_end, 1) + pick (0, most_extra);
  axis.output = (axis.pad_begin + axis.input + axis.pad_end - span) / axis.stride + 1;
  return axis;
}

/* Each kind of case takes another path through the kernel. */
static AnfWindow
random_window (void)
{
  enum
  {
    PLAIN,
    GROUPED,
    DEPTHWISE,
    DEEP,
    MANY_TAPS,
    MANY_PIXELS
  } kind = pick (PLAIN, MANY_PIXELS);
  gint64 groups = kind == GROUPED ? pick (2, 3) : kind == DEPTHWISE ? pick (2, 40) : 1;
  gint64 largest_kernel = kind == MANY_TAPS ? 11 : 3, most_extra = kind == MANY_PIXELS ? 40
                                                                   : kind == DEEP      ? 2
                                                                                       : 8;

  return (AnfWindow){
    .batch = pick (1, 2),
    .in_channels = groups
                   * (kind == DEPTHWISE ? 1
                      : kind == DEEP    ? pick (150, 1700)
                                        : pick (0, 6)),
    .out_channels = groups * (kind == DEPTHWISE ? 1 : pick (1, kind == PLAIN ? 140 : 20)),
    .groups = groups,
    .axes = { { 1, 1, 1, 1, 1, 0, 0 },
              random_axis (largest_kernel, most_extra),
              random_axis (largest_kernel, most_extra) },
  };
}

static AnfTensor *
random_input (const AnfWindow *window)
{
  AnfTensor *x = random_floats (4, (gint64[]){ window->batch, window->in_channels,
                                               window->axes[1].input, window->axes[2].input });

  plant_specials (x);
  return x;
}

static AnfTensor *
random_output (const AnfWindow *window)
{
  return random_floats (4, (gint64[]){ window->batch, window->out_channels, window->axes[1].output,
                                       window->axes[2].output });
}

static float *
pack (const AnfIsa *isa, const AnfWeights *weights)
{
  float *packed = g_malloc (anf_cpu_packed_bytes (isa, weights) + 1);

  anf_cpu_pack (isa, weights, packed);
  return packed;
}

static void
apply_addend_and_relu (const AnfEpilogue *epilogue, AnfTensor *result)
{
  float *values = result->data;

  for (gint64 i = 0; i < result->n_elements; i++)
    {
      if (epilogue->addend != NULL)
        values[i] += epilogue->addend[i];
      if (epilogue->relu && values[i] < 0)
        values[i] = 0;
    }
}

static void
check_conv (const AnfIsa *isa)
{
  AnfWindow window = random_window ();
  gint64 channels = window.in_channels / window.groups,
         n_taps = window.axes[1].kernel * window.axes[2].kernel;
  g_autoptr (AnfTensor) x = random_input (&window);
  g_autoptr (AnfTensor) x_nhwc = to_nhwc (x);
  g_autoptr (AnfTensor) weights =
      random_floats (3, (gint64[]){ window.out_channels, channels, n_taps });
  g_autoptr (AnfTensor) bias = pick (0, 1) ? random_floats (1, &window.out_channels) : NULL;
  g_autoptr (AnfTensor) addend = random_output (&window);
  g_autoptr (AnfTensor) plain = random_output (&window);
  g_autoptr (AnfTensor) expected = NULL;
  AnfEpilogue epilogue = { bias != NULL ? bias->data : NULL, pick (0, 1) ? addend->data : NULL,
                           pick (0, 1) };
  g_autofree float *packed =
      pack (isa, &(AnfWeights){ weights->data, window.out_channels, channels, n_taps, window.groups,
                                channels * n_taps, n_taps });
  g_autofree float *alone = new_guarded (plain);
  g_autofree float *shared = new_guarded (plain);
  g_autofree gpointer scratch = g_malloc (anf_reference_conv_scratch (&window));

  anf_reference_conv (&window, x, weights, bias, scratch, plain);
  expected = to_nhwc (plain);
  apply_addend_and_relu (&epilogue, expected);
  anf_pool_set_threads (1);
  anf_cpu_conv (isa, &window, x_nhwc->data, packed, &epilogue, alone + GUARD_FLOATS);
  anf_pool_set_threads (3);
  anf_cpu_conv (isa, &window, x_nhwc->data, packed, &epilogue, shared + GUARD_FLOATS);
  check_guarded (expected, shared);
  for (gint64 i = GUARD_FLOATS; i < GUARD_FLOATS + expected->n_elements; i++)
    g_assert_true (alone[i] == shared[i] || isnan (alone[i]));
}

static void
check_gemm (const AnfIsa *isa)
{
  gint64 rows = pick (1, 20), columns = pick (1, 140),
         depth = pick (0, 7) == 0 ? pick (1500, 3200) : pick (0, 40);
  gboolean transposed = pick (0, 1);
  g_autoptr (AnfTensor) a = random_floats (2, (gint64[]){ rows, depth });
  g_autoptr (AnfTensor) b =
      random_floats (2, transposed ? (gint64[]){ columns, depth } : (gint64[]){ depth, columns });
  g_autoptr (AnfTensor) bias = random_floats (1, &columns);
  g_autoptr (AnfTensor) expected = random_floats (2, (gint64[]){ rows, columns });
  g_autofree float *packed =
      pack (isa, &(AnfWeights){ b->data, columns, depth, 1, 1, transposed ? depth : 1,
                                transposed ? 1 : columns });
  g_autofree float *actual = new_guarded (expected);
  g_autofree gpointer scratch = g_malloc (anf_reference_matmul_scratch (1, depth, columns));

  plant_specials (a);
  anf_reference_matmul (&(AnfProduct){ a, b, bias, FALSE, transposed, 1, 1 }, scratch, expected);
  anf_cpu_gemm (isa, rows, columns, depth, a->data, packed, &(AnfEpilogue){ bias->data },
                actual + GUARD_FLOATS);
  check_guarded (expected, actual);
}

static void
check_pool (const AnfIsa *isa)
{
  gint64 channels = pick (1, 40);
  AnfWindow window = { pick (1, 2),
                       channels,
                       channels,
                       1,
                       { { 1, 1, 1, 1, 1, 0, 0 }, random_axis (4, 8), random_axis (4, 8) } };
  AnfPooling pooling = pick (ANF_POOL_MAX, ANF_POOL_AVERAGE_WITH_PADDING);
  g_autoptr (AnfTensor) x = random_input (&window);
  g_autoptr (AnfTensor) x_nhwc = to_nhwc (x);
  g_autoptr (AnfTensor) plain = random_output (&window);
  g_autoptr (AnfTensor) expected = NULL;
  g_autofree float *actual = new_guarded (plain);

  anf_reference_pool (&window, pooling, x, plain);
  expected = to_nhwc (plain);
  anf_cpu_pool (isa, &window, pooling, x_nhwc->data, actual + GUARD_FLOATS);
  check_guarded (expected, actual);
}

static void
test_isa (gconstpointer name)
{
  const AnfIsa *isa = anf_isa_find (name);

  if (isa == NULL)
    g_test_skip ("this CPU can't run it");
  for (guint i = 0; isa != NULL && i < N_CASES; i++)
    {
      check_conv (isa);
      check_gemm (isa);
      check_pool (isa);
    }
}

static void
test_transpose (void)
{
  for (guint i = 0; i < N_CASES; i++)
    {
      g_autoptr (AnfTensor) x =
          random_floats (4, (gint64[]){ pick (1, 2), pick (1, 40), pick (1, 25), pick (1, 25) });
      g_autoptr (AnfTensor) expected = to_nhwc (x);
      g_autofree float *actual = new_guarded (x);

      anf_cpu_transpose (x->dims[0], x->dims[1], x->dims[2] * x->dims[3], x->data,
                         actual + GUARD_FLOATS);
      check_guarded (expected, actual);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/kernels/portable", "portable", test_isa);
  g_test_add_data_func ("/kernels/avx2", "avx2", test_isa);
  g_test_add_data_func ("/kernels/avx512", "avx512", test_isa);
  g_test_add_func ("/kernels/transpose", test_transpose);
  return g_test_run ();
}
