/* A product in cuBLAS's terms: c[m,n] = op(a)[m,k] . op(b)[k,n], all in column-major order. */
#pragma once

#include "cuda/libraries.h"

typedef struct
{
  int m, n, k;
  int lda, ldb, ldc;
  cublasOperation_t op_a, op_b;
  cublasComputeType_t compute_type;
} AnfCudaGemmShape;

typedef struct
{
  AnfCudaGemmShape shape;
  gconstpointer a, b;
  gpointer c;
} AnfCudaGemm;
