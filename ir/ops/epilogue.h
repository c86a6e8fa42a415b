/* Fused products end in an epilogue. It adds the addend, and then applies the elementwise op that
 * "activation" names to that and to the remaining arguments, with the attributes activation_…. */
#pragma once

#include "ir/op.h"

#define ANF_EPILOGUE_BIAS 2
#define ANF_EPILOGUE_ADDEND 3
#define ANF_EPILOGUE_OPERANDS 4 /* the first of the activation's other arguments */
#define ANF_EPILOGUE_MAX_ARGS 6

#define ANF_EPILOGUE_PREFIX "activation_"
#define ANF_EPILOGUE_ATTRS                                                                         \
  { "activation", ANF_ATTR_STRING }, { ANF_EPILOGUE_PREFIX "alpha", ANF_ATTR_REAL },               \
      { ANF_EPILOGUE_PREFIX "approximate", ANF_ATTR_STRING },                                      \
  {                                                                                                \
    ANF_EPILOGUE_PREFIX "beta", ANF_ATTR_REAL                                                      \
  }

/* The activation, or NULL, and its own attributes. */
const AnfOp *anf_epilogue_activation (const AnfAttrs *attrs);
AnfAttrs *anf_epilogue_activation_attrs (const AnfAttrs *attrs);

/* Adds an activation to the attributes of a product. */
void anf_epilogue_set_activation (AnfAttrs **attrs, const AnfOp *activation,
                                  const AnfAttrs *its_attrs);

/* Whether @operand has just one element for each channel of what @product, an op, gives. Channels
 * are axis 1 of a convolution, and the last of a matrix product. */
gboolean anf_epilogue_is_per_channel (const AnfOp *product, const AnfTensorType *result,
                                      const AnfTensorType *operand);

/* The same, or a single element: what an activation's other arguments may be. */
gboolean anf_epilogue_takes_operand (const AnfOp *product, const AnfTensorType *result,
                                     const AnfTensorType *operand);

gboolean anf_rule_epilogue (const AnfCall *call, const AnfTensorType *result, GError **error);

/* For a @call made from another, whose addend, which errors name, is argument @addend_arg. */
gboolean anf_rule_moved_epilogue (const AnfCall *call, guint addend_arg,
                                  const AnfTensorType *result, GError **error);

void anf_eval_epilogue (const AnfCall *call, AnfTensor *result);

/* Of a product that sums @length terms for each element, with its bias and its epilogue. */
double anf_count_product_flops (const AnfCall *call, const AnfTensorType *result, double length);
