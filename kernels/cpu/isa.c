#include "kernels/cpu/isa.h"

#include "core/error.h"

const AnfIsa *
anf_isa_find (const char *name)
{
#if defined(__x86_64__)
  if (g_str_equal (name, "avx512") && __builtin_cpu_supports ("avx512f"))
    return &anf_isa_avx512;
  if (g_str_equal (name, "avx2") && __builtin_cpu_supports ("avx2")
      && __builtin_cpu_supports ("fma"))
    return &anf_isa_avx2;
#endif
  return g_str_equal (name, "portable") ? &anf_isa_portable : NULL;
}

static const AnfIsa *
choose (void)
{
  static const char *const best_first[] = { "avx512", "avx2", "portable" };
  const char *wanted = g_getenv ("ANFORA_ISA");
  const AnfIsa *best = NULL;

  for (guint i = 0; best == NULL && i < G_N_ELEMENTS (best_first); i++)
    best = anf_isa_find (best_first[i]);
  if (wanted == NULL || *wanted == '\0')
    return best;
  if (anf_isa_find (wanted) != NULL)
    return anf_isa_find (wanted);
  anf_warn ("ANFORA_ISA is '%s', which is not one of avx512, avx2 and portable that this CPU runs; "
            "using %s",
            wanted, anf_isa_name (best));
  return best;
}

const AnfIsa *
anf_isa_default (void)
{
  static const AnfIsa *chosen;

  if (g_once_init_enter (&chosen))
    g_once_init_leave (&chosen, choose ());
  return chosen;
}

const char *
anf_isa_name (const AnfIsa *isa)
{
  return isa->name;
}
