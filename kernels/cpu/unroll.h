/* What keeps an inner loop's tile in registers. */
#pragma once

#define INLINE static inline __attribute__ ((always_inline))

/* With a sanitizer's checks in each copy, the unrolled loops take minutes to compile. */
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED
#else
#define UNROLLED _Pragma ("GCC unroll 32")
#endif
