/* Compiled kernels, kept between processes. A cache that is damaged or can't be written is only
 * slower. */
#pragma once

#include <glib.h>

/* @recipe is all that the image depends on. Gives NULL unless there is an intact one. */
GBytes *anf_cuda_cache_read (const char *recipe);
void anf_cuda_cache_write (const char *recipe, GBytes *image);
