/* The one symbol that the module exports. */
#include "cuda/blas.h"
#include "cuda/compiler.h"
#include "cuda/copies.h"
#include "cuda/memory.h"

__attribute__ ((visibility ("default"))) const AnfCudaModule anf_cuda_module = {
  .version = ANF_VERSION,
  .main_queue = anf_cuda_main_queue,
  .new_queue = anf_cuda_new_queue,
  .free_queue = anf_cuda_free_queue,
  .synchronize = anf_cuda_synchronize,
  .wait = anf_cuda_wait,
  .begin_run = anf_cuda_begin_run,
  .end_run = anf_cuda_end_run,
  .alloc = anf_cuda_alloc,
  .free = anf_cuda_free,
  .upload = anf_cuda_upload,
  .download = anf_cuda_download,
  .copy = anf_cuda_copy,
  .fill = anf_cuda_fill,
  .compile = anf_cuda_compile,
  .launch = anf_cuda_launch,
  .expect_failure = anf_cuda_expect_failure,
  .multiply = anf_cuda_multiply,
};
