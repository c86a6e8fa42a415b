/* What backends need to know of a convolution or a pooling. */
#pragma once

#include "ir/op.h"
#include "kernels/window.h"

/* @call has passed its type rule, and its shapes are static. */
AnfWindow anf_call_window (const AnfCall *call);
AnfPooling anf_call_pooling (const AnfCall *call);

/* The pool that @call is the gradient of. */
AnfCall anf_call_forward_pool (const AnfCall *call);
