/* The families of translators of ops that hold no graph, and what their lowerings share. */
#pragma once

#include "dump/onnx/import.h"

extern const AnfOnnxOp anf_onnx_elementwise_ops[];
extern const AnfOnnxOp anf_onnx_indexing_ops[];
extern const AnfOnnxOp anf_onnx_linear_ops[];
extern const AnfOnnxOp anf_onnx_normalization_ops[];
extern const AnfOnnxOp anf_onnx_reduction_ops[];
extern const AnfOnnxOp anf_onnx_shape_ops[];

/* Our op of the node's name, with all its attributes but those in @handled, which may be NULL. */
AnfNode *anf_onnx_namesake (AnfOnnxNode *node, const char *const *handled);

/* The same for an op whose "axes" were once an attribute. */
AnfNode *anf_onnx_translate_axes (AnfOnnxNode *node);

void anf_onnx_set_arg (AnfOnnxNode *node, guint i, AnfNode *value);

/* A 16-bit float as f32, so that a lowering of several steps rounds only once. */
AnfNode *anf_onnx_widen (AnfOnnxNode *node, AnfNode *value);

/* The same, and an integer as f64. */
AnfNode *anf_onnx_as_reals (AnfOnnxNode *node, AnfNode *value);

/* The size of one axis as an i64 scalar, and the product of some as a vector of one element. */
AnfNode *anf_onnx_size (AnfOnnxNode *node, AnfNode *value, guint axis);
AnfNode *anf_onnx_merged_size (AnfOnnxNode *node, AnfNode *value, guint start, guint end);

/* The vector of the axes from @start up to @end. */
AnfNode *anf_onnx_axis_range (AnfOnnxNode *node, guint start, guint end);

/* @value with @count more axes of size 1 at its end. */
AnfNode *anf_onnx_append_axes (AnfOnnxNode *node, AnfNode *value, guint count);

/* Reshapes @value to the sizes in some vectors, in which 0 is a size. */
AnfNode *anf_onnx_reshape (AnfOnnxNode *node, AnfNode *value, guint n_pieces,
                           AnfNode *const *pieces);

/* 0, 1, … along @axis of @value, with axes appended to broadcast against it. */
AnfNode *anf_onnx_positions (AnfOnnxNode *node, AnfNode *value, guint axis);

/* clang-format off */
#define I64(number) SCALAR (ANF_DTYPE_INT64, number)
#define SIZES(value, start, end) anf_onnx_sizes (node, value, start, end)
#define SHAPE(value) SIZES (value, 0, ANF_MAX_RANK)
#define RESHAPE(value, ...) anf_onnx_reshape (node, value, COUNTED (AnfNode *, __VA_ARGS__))
#define NARROW(value) anf_onnx_cast (node, value, DTYPE (ARG (0)))
#define ON_AXIS(axis) ATTRS (INTEGER ("axis", axis))
/* clang-format on */
