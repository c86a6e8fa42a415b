/* What the type rules of several families share. */
#pragma once

#include "core/error.h"
#include "ir/gradients/rules.h"
#include "ir/ops/epilogue.h"

#define ANF_DEFAULT_EPSILON 1e-5

/* Checks that the arguments from @first on, where present, have one dtype. */
gboolean anf_rule_same_dtype (const AnfCall *call, guint first, GError **error);

/* The same from argument 0 on, and that it is a float. */
gboolean anf_rule_same_float (const AnfCall *call, GError **error);

/* Checks that argument 0 is not bool. */
gboolean anf_rule_number (const AnfCall *call, GError **error);

/* Checks that argument @i is i32 or i64. */
gboolean anf_rule_indices (const AnfCall *call, guint i, GError **error);

/* Checks that argument @i, if present, is one element of @dtype. */
gboolean anf_rule_single (const AnfCall *call, guint i, AnfDType dtype, GError **error);

/* Which of @choices, which end in NULL, the attribute @name is. The first is the default. */
gboolean anf_rule_choice (const AnfCall *call, const char *name, const char *const *choices,
                          guint *choice, GError **error);

/* Checks that argument @i, if present, is a vector of @length elements, one for each @what. */
gboolean anf_rule_vector (const AnfCall *call, guint i, gint64 length, const char *what,
                          GError **error);

/* Broadcasts the dimensions of @result with @dims. */
gboolean anf_rule_broadcast (AnfTensorType *result, guint rank, const gint64 *dims, GError **error);

/* Resolves an axis, which counts from the end if it is negative. */
gboolean anf_rule_axis (gint64 value, guint rank, guint *axis, GError **error);

/* The same for the attribute "axis", of argument 0. */
gboolean anf_rule_axis_attr (const AnfCall *call, gint64 fallback, guint *axis, GError **error);

/* The length of argument @i, an i64 vector with an element for each of some axes. */
gboolean anf_rule_index_vector (const AnfCall *call, guint i, guint *length, GError **error);

/* A bit for each of the distinct axes in @axes. */
gboolean anf_rule_axis_set (const AnfTensor *axes, guint rank, guint *set, GError **error);

/* The type of a result whose sizes depend on values that are not known yet. */
gboolean anf_rule_unknown_dims (AnfDType dtype, gint64 rank, AnfTensorType *result, GError **error);

/* The shape that argument @i holds. */
gboolean anf_rule_shape (const AnfCall *call, guint i, AnfDType dtype, AnfTensorType *shape,
                         GError **error);

/* Fills in the sizes that the attribute "dims" states, if it is there. -1 leaves one open. */
gboolean anf_rule_promised_dims (const AnfCall *call, AnfTensorType *result, GError **error);

/* Whether @type may broadcast to @whole without enlarging it. */
gboolean anf_rule_broadcasts_to (const AnfTensorType *type, const AnfTensorType *whole);

/* For the gradient of an op on argument 0. Checks argument 1 against @result, which comes in as
 * that op's, and leaves with the type of argument 0. */
gboolean anf_rule_gradient_of (const AnfCall *call, AnfTensorType *result, GError **error);

/* For each element: a maximum, a difference, an exponential, a sum and a quotient. */
#define ANF_SOFTMAX_FLOPS 5
