/* What backends need to know of Slice and Pad. Only the lists' elements are read. */
#pragma once

#include "ir/op.h"
#include "kernels/reference/reference.h"

/* Gives a start and a step for each axis. */
gboolean anf_slice_read (const AnfCall *call, gint64 *starts, gint64 *steps, AnfTensorType *result,
                         GError **error);

gboolean anf_pad_read (const AnfCall *call, AnfPadding *padding, AnfTensorType *result,
                       GError **error);
