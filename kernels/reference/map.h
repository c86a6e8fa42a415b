/* Applying a function of scalars to broadcast tensors. */
#pragma once

#include "core/tensor.h"

#define ANF_MAX_SCALAR_OPERANDS 4

/* One function on the two widened element types. An op lacks the one that it is not defined on. */
typedef struct
{
  double (*real) (const double *x);
  gint64 (*integer) (const gint64 *x);
} AnfScalarOp;

/* Works on reals if any argument is a float. @op gets an element of each argument, and then
 * @parameters. */
void anf_reference_map (const AnfScalarOp *op, guint n_args, const AnfTensor *const *args,
                        guint n_parameters, const double *parameters, AnfTensor *result);
