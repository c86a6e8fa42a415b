/* Every op. There is no include guard: this is included wherever the list is needed. */

/* elementwise.c */
ANF_OP (abs)
ANF_OP (add)
ANF_OP (and)
ANF_OP (cast)
ANF_OP (clip)
ANF_OP (cos)
ANF_OP (div)
ANF_OP (equal)
ANF_OP (exp)
ANF_OP (greater)
ANF_OP (greater_or_equal)
ANF_OP (leaky_relu)
ANF_OP (less)
ANF_OP (less_or_equal)
ANF_OP (log)
ANF_OP (max)
ANF_OP (min)
ANF_OP (mul)
ANF_OP (neg)
ANF_OP (not )
ANF_OP (or)
ANF_OP (pow)
ANF_OP (relu)
ANF_OP (sigmoid)
ANF_OP (sin)
ANF_OP (sqrt)
ANF_OP (sub)
ANF_OP (tanh)
ANF_OP (where)

/* linear.c */
ANF_OP (fused_gemm)
ANF_OP (gemm)
ANF_OP (matmul)

/* window.c */
ANF_OP (average_pool)
ANF_OP (conv)
ANF_OP (fused_conv)
ANF_OP (global_average_pool)
ANF_OP (max_pool)

/* normalization.c */
ANF_OP (batch_normalization)
ANF_OP (softmax)

/* reduction.c */
ANF_OP (reduce_max)
ANF_OP (reduce_mean)
ANF_OP (reduce_min)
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

/* control.c */
ANF_OP (if)
ANF_OP (return )
ANF_OP (tuple_get_item)
