#include "kernels/cpu/inner/inner.h"

const AnfIsa G_PASTE (anf_isa_, ISA) = {
  .name = G_STRINGIFY (ISA),
  .lanes = LANES,
  .tile_columns = TILE_VECTORS * LANES,
#define ANF_INNER(type, name, parameters) .name = INNER (name),
#include "kernels/cpu/inner/list.h"
};
