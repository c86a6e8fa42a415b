#include "kernels/cpu/integer/isa.h"

#if defined(__x86_64__)
#include <cpuid.h>

#define AVX_VNNI_BIT (1u << 4)

/* Not all compilers' __builtin_cpu_supports() know it. */
static gboolean
has_avx_vnni (void)
{
  guint eax, ebx, ecx, edx;

  return __get_cpuid_count (7, 0, &eax, &ebx, &ecx, &edx) && eax >= 1
         && __get_cpuid_count (7, 1, &eax, &ebx, &ecx, &edx) && (eax & AVX_VNNI_BIT) != 0;
}
#endif

const AnfIntegerIsa *
anf_integer_isa_find (const char *name)
{
#if defined(__x86_64__)
  if (g_str_equal (name, "avx512-vnni") && anf_isa_find ("avx512") != NULL
      && __builtin_cpu_supports ("avx512bw") && __builtin_cpu_supports ("avx512vnni"))
    return &anf_integer_isa_avx512_vnni;
  if (g_str_equal (name, "avx-vnni") && anf_isa_find ("avx2") != NULL && has_avx_vnni ())
    return &anf_integer_isa_avx_vnni;
  if (g_str_equal (name, "avx2") && anf_isa_find ("avx2") != NULL)
    return &anf_integer_isa_avx2;
#endif
  return g_str_equal (name, "portable") ? &anf_integer_isa_portable : NULL;
}

/* It follows the choice for floats, so ANFORA_ISA needs no further names. Where that names avx2, it
 * means no VNNI either. */
static const AnfIntegerIsa *
choose (void)
{
  static const char *const best_first[] = { "avx512-vnni", "avx-vnni", "avx2", "portable" };
  const char *floats = anf_isa_name (anf_isa_default ());
  const AnfIntegerIsa *best = NULL;

  if (g_strcmp0 (g_getenv ("ANFORA_ISA"), floats) == 0)
    best = anf_integer_isa_find (floats);
  for (guint i = 0; best == NULL && i < G_N_ELEMENTS (best_first); i++)
    best = anf_integer_isa_find (best_first[i]);
  return best;
}

const AnfIntegerIsa *
anf_integer_isa_default (void)
{
  static const AnfIntegerIsa *chosen;

  if (g_once_init_enter (&chosen))
    g_once_init_leave (&chosen, choose ());
  return chosen;
}

const char *
anf_integer_isa_name (const AnfIntegerIsa *isa)
{
  return isa->name;
}
