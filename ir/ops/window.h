/* What backends need to know of a convolution or a pooling. */
#pragma once

#include "ir/op.h"
#include "kernels/window.h"

#define ANF_WINDOW_ATTRS                                                                           \
  { "auto_pad", ANF_ATTR_STRING }, { "dilations", ANF_ATTR_INTEGERS },                             \
      { "pads", ANF_ATTR_INTEGERS },                                                               \
  {                                                                                                \
    "strides", ANF_ATTR_INTEGERS                                                                   \
  }
#define ANF_CONV_ATTRS                                                                             \
  ANF_WINDOW_ATTRS, { "group", ANF_ATTR_INTEGER }, { "kernel_shape", ANF_ATTR_INTEGERS }
#define ANF_CONV_TRANSPOSE_ATTRS                                                                   \
  ANF_CONV_ATTRS, { "output_padding", ANF_ATTR_INTEGERS }, { "output_shape", ANF_ATTR_INTEGERS }
#define ANF_POOL_ATTRS                                                                             \
  ANF_WINDOW_ATTRS, { "ceil_mode", ANF_ATTR_INTEGER },                                             \
  {                                                                                                \
    "kernel_shape", ANF_ATTR_INTEGERS, .required = TRUE                                            \
  }

/* @call has passed its type rule, and its shapes are static. */
AnfWindow anf_call_window (const AnfCall *call);
AnfPooling anf_call_pooling (const AnfCall *call);

/* The pool that @call is the gradient of. */
AnfCall anf_call_forward_pool (const AnfCall *call);
