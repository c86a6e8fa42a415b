/* What backends need to know of the scatters. */
#pragma once

#include "ir/op.h"

typedef enum
{
  ANF_SCATTER_REPLACE,
  ANF_SCATTER_ADD,
  ANF_SCATTER_MULTIPLY,
  ANF_SCATTER_MAX,
  ANF_SCATTER_MIN,
} AnfScatterReduction;

gboolean anf_scatter_read_reduction (const AnfCall *call, AnfScatterReduction *reduction,
                                     GError **error);
