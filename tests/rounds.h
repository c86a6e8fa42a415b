/* How many random cases a test takes. */
#pragma once

/* The sanitizers are ten times as slow, so they see only some of what the release build runs. */
#ifdef __SANITIZE_ADDRESS__
#define TEST_SHARE 5
#else
#define TEST_SHARE 1
#endif

#define TEST_ROUNDS(count) ((count) / TEST_SHARE)
