#include "passes/passes.h"

static gboolean
run_infer (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  return anf_infer_types (rewriter, NULL, error);
}

#define ALWAYS (ANF_PASS_REQUIRED | ANF_PASS_INTERPRETED)

const AnfPass anf_passes[] = {
  { 0, "parse", anf_pass_parse, ALWAYS | ANF_PASS_UNTYPED,
    "the graph as the front end delivers it" },
  { 1, "infer", run_infer, ALWAYS, "gives every value a type" },
  /* The other passes keep values, but not which of them a gradient passes. */
  { 2, "grad", anf_pass_grad, ANF_PASS_REQUIRED,
    "writes out the backward nodes of each Grad, if there is one", anf_module_has_grad },
  /* The rules that follow don't look across calls. */
  { 3, "inline", anf_pass_inline, 0, "replaces calls with the bodies of their graphs" },
  { 4, "simplify", anf_pass_simplify, 0, "removes operations that change nothing" },
  { 5, "fold_constants", anf_pass_fold_constants, 0, "computes what depends on no input" },
  { 6, "cse", anf_pass_cse, 0, "merges equal nodes, and hoists them out of loops" },
  /* Dead readers would make a value look shared, and block folding and fusion. */
  { 7, "dce", anf_pass_dce, 0, "removes nodes that nothing reads" },
  { 8, "fold_batchnorm", anf_pass_fold_batchnorm, 0,
    "folds BatchNormalization, scales and shifts into the product before them" },
  { 9, "merge_linear", anf_pass_merge_linear, 0,
    "merges a product with its addend, or with the next" },
  { 10, "fuse_patterns", anf_pass_fuse_patterns, 0,
    "recognises Swish, GELU, LayerNormalization and attention" },
  { 11, "dispatch", anf_pass_dispatch, 0,
    "splits each Gemm that the backend runs better in pieces, or gives each node a platform" },
  { 12, "calibrate", anf_pass_calibrate, ANF_PASS_ON_REQUEST | ANF_PASS_UNTYPED,
    "when quantising: gives each input and output a config" },
  { 12, "quantize", anf_pass_quantize, ANF_PASS_ON_REQUEST,
    "when quantising: rounds values and weights as their configs say" },
  { 13, "specialize", anf_pass_specialize, ANF_PASS_PER_SHAPE | ANF_PASS_REQUIRED,
    "binds the inputs' shapes, and folds what follows from them" },
  /* Only known sizes bound the memory that it takes. */
  { 13, "lift_rows", anf_pass_lift_rows, ANF_PASS_PER_SHAPE,
    "multiplies all the rows of a Foreach at once, before the loop",
    anf_module_has_product_in_foreach },
  /* Only known sizes tell a residual from a broadcast. */
  { 14, "fuse_integer", anf_pass_fuse_integer, ANF_PASS_PER_SHAPE,
    "turns ops on dequantised values into ops on their bytes, if there are any",
    anf_module_dequantizes },
  { 14, "fuse_epilogue", anf_pass_fuse_epilogue, ANF_PASS_PER_SHAPE,
    "fuses bias, residual and activation into products" },
  { 15, "fuse_elementwise", anf_pass_fuse_elementwise, ANF_PASS_PER_SHAPE,
    "fuses elementwise chains into one pass over memory" },
  { 16, "layout", anf_pass_layout, ANF_PASS_PER_SHAPE | ANF_PASS_CPU_ONLY,
    "keeps images channels-last, for the tuned kernels" },
  { 16, "place", anf_pass_place, ANF_PASS_PER_SHAPE | ANF_PASS_REQUIRED | ANF_PASS_DEVICE_ONLY,
    "on a GPU, instead: copies what the CPU must compute there and back" },
  { 17, "schedule", anf_pass_schedule, ANF_PASS_PER_SHAPE | ANF_PASS_UNTYPED,
    "orders the nodes so that fewer bytes are alive at once" },
  { 18, "memory_alloc", anf_pass_memory_alloc,
    ANF_PASS_PER_SHAPE | ANF_PASS_UNTYPED | ANF_PASS_REQUIRED,
    "gives each intermediate an offset in one arena" },
  { 19, "execute", anf_pass_execute, ANF_PASS_PER_SHAPE | ANF_PASS_UNTYPED | ALWAYS,
    "exactly what runs, with each node's kernel" },
  { 0 },
};
