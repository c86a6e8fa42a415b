/* Comparing the real kernels, in the real memory plan, with the reference interpreter. */
#pragma once

#include "debug/run/record.h"

/* @reference is of a planned snapshot that suits @device. Gives a @finding, a @note on rounding, or
 * neither. Fails if the device does, or if it is cancelled. */
gboolean anf_check_kernels (const AnfRecord *reference, AnfDevice device, GPtrArray *inputs,
                            AnfFinding **finding, char **note, GError **error);
