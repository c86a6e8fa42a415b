/* What the tests of the CUDA kernels share. Each of these aborts the test on failure. */
#pragma once

#include "core/device.h"
#include "tests/support.h"

#define TEST_CUDA ((AnfDevice){ ANF_DEVICE_CUDA, 0 })

/* An op with tensors on the CPU. Attributes are NULL or as in .ir files: "{axis: 1}". */
typedef struct
{
  const char *op;
  const char *attrs;
  guint n_args;
  AnfTensor *const *args;
} TestCall;

#define TEST_CALL(op, attrs, ...)                                                                  \
  ((TestCall){ op, attrs, G_N_ELEMENTS (((AnfTensor *[]){ __VA_ARGS__ })),                         \
               (AnfTensor *[]){ __VA_ARGS__ } })

AnfTensor *test_cuda_reference (TestCall call);

/* Checks that the device has a kernel for @call, runs that, and brings the result back. Each
 * argument on the device begins @shift elements into its allocation. */
AnfTensor *test_cuda_compute (TestCall call, guint shift, GError **error);

/* Compares the two as test_tensors_agree() does, or bit for bit if @tolerance is 0. */
void test_cuda_check (TestCall call, double tolerance);

/* Compiles @module for the device, checks that no node falls back, and gives a run's outputs. */
GPtrArray *test_cuda_run (const AnfModule *module, GPtrArray *inputs);

/* Compares such a run on drawn inputs with the interpreter's. */
void test_cuda_check_module (const AnfModule *module, double tolerance);

/* A copy of @module after the passes for the device. */
AnfModule *test_cuda_compile (const AnfModule *module);
