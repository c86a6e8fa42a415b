/* NVIDIA's libraries, opened at run time so that the module loads where they are missing. */
#pragma once

#include "core/cuda-module.h"
#include "core/error.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

/* The headers turn many of these names into versioned ones, such as cuMemAlloc_v2. */
#define DRIVER_FUNCTIONS(X)                                                                        \
  X (cuCtxGetCurrent)                                                                              \
  X (cuCtxSetCurrent)                                                                              \
  X (cuCtxSynchronize)                                                                             \
  X (cuDeviceGet)                                                                                  \
  X (cuDeviceGetAttribute)                                                                         \
  X (cuDeviceGetCount)                                                                             \
  X (cuDevicePrimaryCtxRetain)                                                                     \
  X (cuDriverGetVersion)                                                                           \
  X (cuEventCreate)                                                                                \
  X (cuEventDestroy)                                                                               \
  X (cuEventRecord)                                                                                \
  X (cuEventSynchronize)                                                                           \
  X (cuGetErrorString)                                                                             \
  X (cuInit)                                                                                       \
  X (cuLaunchKernel)                                                                               \
  X (cuMemAlloc)                                                                                   \
  X (cuMemFree)                                                                                    \
  X (cuMemFreeHost)                                                                                \
  X (cuMemGetInfo)                                                                                 \
  X (cuMemHostAlloc)                                                                               \
  X (cuMemcpyDtoDAsync)                                                                            \
  X (cuMemcpyDtoHAsync)                                                                            \
  X (cuMemcpyHtoDAsync)                                                                            \
  X (cuMemcpyPeer)                                                                                 \
  X (cuMemsetD16Async)                                                                             \
  X (cuMemsetD32Async)                                                                             \
  X (cuMemsetD8Async)                                                                              \
  X (cuModuleGetFunction)                                                                          \
  X (cuModuleLoadData)                                                                             \
  X (cuStreamCreate)                                                                               \
  X (cuStreamDestroy)                                                                              \
  X (cuStreamSynchronize)

#define NVRTC_FUNCTIONS(X)                                                                         \
  X (nvrtcCompileProgram)                                                                          \
  X (nvrtcCreateProgram)                                                                           \
  X (nvrtcDestroyProgram)                                                                          \
  X (nvrtcGetCUBIN)                                                                                \
  X (nvrtcGetCUBINSize)                                                                            \
  X (nvrtcGetErrorString)                                                                          \
  X (nvrtcGetNumSupportedArchs)                                                                    \
  X (nvrtcGetPTX)                                                                                  \
  X (nvrtcGetPTXSize)                                                                              \
  X (nvrtcGetProgramLog)                                                                           \
  X (nvrtcGetProgramLogSize)                                                                       \
  X (nvrtcGetSupportedArchs)                                                                       \
  X (nvrtcVersion)

#define CUBLAS_FUNCTIONS(X)                                                                        \
  X (cublasCreate)                                                                                 \
  X (cublasDestroy)                                                                                \
  X (cublasGemmEx)                                                                                 \
  X (cublasGemmStridedBatchedEx)                                                                   \
  X (cublasGetStatusString)                                                                        \
  X (cublasSetStream)

#define CUBLAS_LT_FUNCTIONS(X)                                                                     \
  X (cublasLtCreate)                                                                               \
  X (cublasLtDestroy)                                                                              \
  X (cublasLtMatmul)                                                                               \
  X (cublasLtMatmulAlgoGetHeuristic)                                                               \
  X (cublasLtMatmulDescCreate)                                                                     \
  X (cublasLtMatmulDescDestroy)                                                                    \
  X (cublasLtMatmulDescSetAttribute)                                                               \
  X (cublasLtMatmulPreferenceCreate)                                                               \
  X (cublasLtMatmulPreferenceDestroy)                                                              \
  X (cublasLtMatmulPreferenceSetAttribute)                                                         \
  X (cublasLtMatrixLayoutCreate)                                                                   \
  X (cublasLtMatrixLayoutDestroy)

typedef struct
{
#define DECLARE(name) __typeof__ (name) *(name);
  DRIVER_FUNCTIONS (DECLARE)
  NVRTC_FUNCTIONS (DECLARE)
  CUBLAS_FUNCTIONS (DECLARE)
  CUBLAS_LT_FUNCTIONS (DECLARE)
#undef DECLARE
} AnfNvidia;

extern AnfNvidia nvidia;

/* Each fills its part of the table, once. The driver comes first. */
gboolean anf_cuda_open_driver (GError **error);
gboolean anf_cuda_open_nvrtc (GError **error);
gboolean anf_cuda_open_cublas (GError **error);

/* A child of fork() can't use its parent's driver, nor trust any of our locks. */
gboolean anf_cuda_check_not_forked (GError **error);

gboolean anf_cuda_check_driver (CUresult status, const char *call, GError **error);
gboolean anf_cuda_check_nvrtc (nvrtcResult status, const char *call, GError **error);
gboolean anf_cuda_check_cublas (cublasStatus_t status, const char *call, GError **error);

/* Call a function of the table, and give whether it succeeded. */
#define DRIVER(error, name, ...) anf_cuda_check_driver (nvidia.name (__VA_ARGS__), #name, error)
#define NVRTC(error, name, ...) anf_cuda_check_nvrtc (nvidia.name (__VA_ARGS__), #name, error)
#define CUBLAS(error, name, ...) anf_cuda_check_cublas (nvidia.name (__VA_ARGS__), #name, error)

/* For calls that have no caller to fail, such as those that free. */
void anf_cuda_log_status (int status, const char *call);

#define CALL_OR_LOG(name, ...) anf_cuda_log_status (nvidia.name (__VA_ARGS__), #name)
