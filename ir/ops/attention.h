/* What backends need to know of SoftmaxAttention. */
#pragma once

#include "ir/op.h"

enum
{
  ANF_ATTENTION_QUERY,
  ANF_ATTENTION_KEY,
  ANF_ATTENTION_VALUE,
  ANF_ATTENTION_MASK,
  ANF_ATTENTION_KEEP,
  ANF_ATTENTION_DIVISOR
};

/* The types of the product of the queries and the keys, and of the weights, which masks may have
 * made larger. @call has passed its type rule. */
void anf_call_attention_types (const AnfCall *call, AnfTensorType *product, AnfTensorType *weights);

/* What the product of the queries and the keys is multiplied by. The divisor's value is known. */
double anf_call_attention_scale (const AnfCall *call);
