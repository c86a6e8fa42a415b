/* The gradient rules, for the rows of the op table. */
#pragma once

#include "ir/op.h"

/* elementwise.c */
AnfGradientRule anf_gradient_abs, anf_gradient_acos, anf_gradient_acosh, anf_gradient_add,
    anf_gradient_asin, anf_gradient_asinh, anf_gradient_atan, anf_gradient_atanh, anf_gradient_cast,
    anf_gradient_clip, anf_gradient_cos, anf_gradient_cosh, anf_gradient_div, anf_gradient_elu,
    anf_gradient_erf, anf_gradient_exp, anf_gradient_extreme, anf_gradient_gelu,
    anf_gradient_hard_sigmoid, anf_gradient_hard_swish, anf_gradient_leaky_relu, anf_gradient_log,
    anf_gradient_mod, anf_gradient_mul, anf_gradient_neg, anf_gradient_none, anf_gradient_pow,
    anf_gradient_prelu, anf_gradient_reciprocal, anf_gradient_relu, anf_gradient_sigmoid,
    anf_gradient_sin, anf_gradient_sinh, anf_gradient_softplus, anf_gradient_sqrt, anf_gradient_sub,
    anf_gradient_swish, anf_gradient_tan, anf_gradient_tanh, anf_gradient_where;

/* indexing.c */
AnfGradientRule anf_gradient_gather, anf_gradient_gather_at, anf_gradient_pad, anf_gradient_scatter,
    anf_gradient_slice;

/* linear.c */
AnfGradientRule anf_gradient_gemm, anf_gradient_matmul;

/* normalization.c */
AnfGradientRule anf_gradient_batch_normalization, anf_gradient_dequantize_linear,
    anf_gradient_instance_normalization, anf_gradient_layer_normalization, anf_gradient_log_softmax,
    anf_gradient_softmax;

/* reduction.c */
AnfGradientRule anf_gradient_cum_sum, anf_gradient_global_average_pool, anf_gradient_reduce_extreme,
    anf_gradient_reduce_mean, anf_gradient_reduce_prod, anf_gradient_reduce_sum,
    anf_gradient_sum_to_shape;

/* shape.c */
AnfGradientRule anf_gradient_concat, anf_gradient_constant_of_shape, anf_gradient_expand,
    anf_gradient_identity, anf_gradient_range, anf_gradient_reshape, anf_gradient_squeeze,
    anf_gradient_transpose, anf_gradient_unsqueeze;

/* window.c */
AnfGradientRule anf_gradient_average_pool, anf_gradient_average_pool_gradient, anf_gradient_conv,
    anf_gradient_max_pool, anf_gradient_max_pool_gradient, anf_gradient_resize,
    anf_gradient_resize_gradient;
