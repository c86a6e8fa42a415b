/* What backends need to know of SoftmaxAttention. */
#pragma once

#include "ir/op.h"

/* What the product of the queries and the keys is multiplied by. The divisor's value is known. */
double anf_call_attention_scale (const AnfCall *call);
