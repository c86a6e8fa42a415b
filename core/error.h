/* Bad input is a GError; assertions are for our own bugs. */
#pragma once

#include "anfora.h"

/* Only a run with a host ends so: see core/host.h. */
#define ANF_ERROR_INTERRUPTED 100

/* Set an ANF_ERROR and give what a failing function returns: return anf_fail (error, ...); */
#define anf_fail(error, code, ...) (g_set_error (error, ANF_ERROR, code, __VA_ARGS__), FALSE)
#define anf_fail_null(error, code, ...) (g_set_error (error, ANF_ERROR, code, __VA_ARGS__), NULL)

/* Tells the user on stderr. Not g_warning(), which is for bugs and may be made fatal. */
void anf_warn (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Warnings begin with "anfora:", unless a command gives its own name before it starts threads. */
void anf_warn_as (const char *program);
