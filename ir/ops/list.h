/* Every op. There is no include guard: this is included wherever the list is needed. */

/* elementwise.c */
ANF_OP (abs)
ANF_OP (acos)
ANF_OP (acosh)
ANF_OP (add)
ANF_OP (and)
ANF_OP (asin)
ANF_OP (asinh)
ANF_OP (atan)
ANF_OP (atanh)
ANF_OP (bitwise_and)
ANF_OP (bitwise_or)
ANF_OP (bitwise_xor)
ANF_OP (cast)
ANF_OP (ceil)
ANF_OP (clip)
ANF_OP (cos)
ANF_OP (cosh)
ANF_OP (div)
ANF_OP (elu)
ANF_OP (equal)
ANF_OP (erf)
ANF_OP (exp)
ANF_OP (floor)
ANF_OP (gelu)
ANF_OP (greater)
ANF_OP (greater_or_equal)
ANF_OP (hard_sigmoid)
ANF_OP (hard_swish)
ANF_OP (is_nan)
ANF_OP (leaky_relu)
ANF_OP (less)
ANF_OP (less_or_equal)
ANF_OP (log)
ANF_OP (max)
ANF_OP (min)
ANF_OP (mod)
ANF_OP (mul)
ANF_OP (neg)
ANF_OP (not )
ANF_OP (or)
ANF_OP (pow)
ANF_OP (prelu)
ANF_OP (reciprocal)
ANF_OP (relu)
ANF_OP (round)
ANF_OP (sigmoid)
ANF_OP (sign)
ANF_OP (sin)
ANF_OP (sinh)
ANF_OP (softplus)
ANF_OP (sqrt)
ANF_OP (sub)
ANF_OP (swish)
ANF_OP (tan)
ANF_OP (tanh)
ANF_OP (where)

/* linear.c */
ANF_OP (fused_gemm)
ANF_OP (gemm)
ANF_OP (matmul)

/* attention.c */
ANF_OP (softmax_attention)

/* window.c */
ANF_OP (arg_max_pool)
ANF_OP (average_pool)
ANF_OP (conv)
ANF_OP (conv_transpose)
ANF_OP (fused_conv)
ANF_OP (fused_conv_transpose)
ANF_OP (global_average_pool)
ANF_OP (max_pool)

/* normalization.c */
ANF_OP (batch_normalization)
ANF_OP (instance_normalization)
ANF_OP (layer_normalization)
ANF_OP (log_softmax)
ANF_OP (softmax)

/* reduction.c */
ANF_OP (arg_max)
ANF_OP (arg_min)
ANF_OP (arg_top_k)
ANF_OP (cum_sum)
ANF_OP (reduce_max)
ANF_OP (reduce_mean)
ANF_OP (reduce_min)
ANF_OP (reduce_prod)
ANF_OP (reduce_sum)

/* shape.c */
ANF_OP (concat)
ANF_OP (flatten)
ANF_OP (identity)
ANF_OP (reshape)
ANF_OP (shape)
ANF_OP (squeeze)
ANF_OP (to_layout)
ANF_OP (transpose)
ANF_OP (unsqueeze)

/* slicing.c */
ANF_OP (pad)
ANF_OP (slice)

/* filling.c */
ANF_OP (constant_of_shape)
ANF_OP (expand)
ANF_OP (range)
ANF_OP (uniform)

/* indexing.c */
ANF_OP (gather)
ANF_OP (gather_elements)
ANF_OP (gather_nd)
ANF_OP (non_zero)
ANF_OP (scatter_elements)
ANF_OP (scatter_nd)

/* resize.c */
ANF_OP (resize)

/* quantization.c */
ANF_OP (dequantize_linear)
ANF_OP (quantize_linear)

/* effects.c */
ANF_OP (assert)
ANF_OP (print)

/* control.c */
ANF_OP (elementwise)
ANF_OP (fail)
ANF_OP (foreach)
ANF_OP (if)
ANF_OP (return )
ANF_OP (tuple_get_item)
ANF_OP (while)
