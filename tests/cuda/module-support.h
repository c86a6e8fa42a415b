/* What the tests of the CUDA module and of the double share. They don't link the engine. */
#pragma once

#include "core/cuda-module.h"

extern const AnfCudaModule *cuda;

/* Calls g_test_init(), and loads the module. */
void init_module_test (int *argc, char ***argv);

/* A function of the module that must succeed. */
#define CUDA(name, ...)                                                                            \
  ({                                                                                               \
    GError *call_error = NULL;                                                                     \
    __auto_type call_result = cuda->name (__VA_ARGS__, &call_error);                               \
    g_assert_no_error (call_error);                                                                \
    g_assert_true (call_result);                                                                   \
    call_result;                                                                                   \
  })

/* One that must fail, with a message that matches the glob @pattern. */
#define CUDA_FAILS(code, pattern, name, ...)                                                       \
  G_STMT_START                                                                                     \
  {                                                                                                \
    GError *call_error = NULL;                                                                     \
    g_assert_false (cuda->name (__VA_ARGS__, &call_error));                                        \
    assert_failure (call_error, code, pattern);                                                    \
  }                                                                                                \
  G_STMT_END

void assert_failure (GError *error, int code, const char *pattern);

/* These use cuda:0 and its main queue. */
gpointer to_device (gconstpointer data, gsize bytes);
void to_host (gpointer data, gconstpointer memory, gsize bytes);

/* The arguments of every kernel that compile_body() makes. The body also knows its thread, i. */
typedef struct
{
  gpointer out; /* float * */
  gconstpointer in;
  gint64 n;
} BodyArgs;

AnfCudaFunction *compile_body (const char *body);
void launch_body (AnfCudaQueue *queue, const char *body, guint n_blocks, guint n_threads,
                  BodyArgs args);

/* The double's count of something. */
gint64 count_of (const char *name);

/* Gives TRUE in a subprocess, which does the test. In the parent, checks that this passed, and
 * that its stderr matches @pattern. */
gboolean is_in_subprocess (const char *pattern);
