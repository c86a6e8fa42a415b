#include "kernels/cpu/integer/inner/inner.h"

const AnfIntegerIsa G_PASTE (anf_integer_isa_, ISA) = {
  .name = ISA_NAME,
  .floats = &G_PASTE (anf_isa_, FLOAT_ISA),
  .panel_filters = PANEL,
  .has_vnni = HAS_VNNI,
#define ANF_INNER(type, name, parameters) .name = INNER (name),
#include "kernels/cpu/integer/inner/list.h"
};
