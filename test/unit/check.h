/*-------------------------------------------------------------------------
 *
 * check.h
 *	  The little that a unit test program needs.
 *
 * Each test prints one line of TAP, and stops at its first failed check.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_TEST_CHECK_H
#define DF_TEST_CHECK_H

#include <stdio.h>

#include "base/common.h"

static int tests_run;
static int tests_failed;
static bool test_failed;
static const char *test_skipped;

#define CHECK(condition) \
	do \
	{ \
		if (!(condition)) \
		{ \
			printf("# %s:%d: %s\n", __FILE__, __LINE__, #condition); \
			test_failed = true; \
			return; \
		} \
	} while (0)

#define SKIP(reason) \
	do \
	{ \
		test_skipped = (reason); \
		return; \
	} while (0)

#define RUN(test) run_test(#test, test)

static inline void
run_test(const char *name, void (*test)(void))
{
	test_failed = false;
	test_skipped = NULL;
	test();
	tests_failed += test_failed;
	printf("%s %d - %s%s%s\n", test_failed ? "not ok" : "ok", ++tests_run, name,
		   test_skipped ? " # SKIP " : "", test_skipped ? test_skipped : "");
}

/* The exit status of the program. */
static inline int
finish_tests(void)
{
	printf("1..%d\n", tests_run);
	return tests_failed > 0;
}

/* SplitMix64: seeded, so that a failure repeats. */
static inline uint64_t
next_random(uint64_t *state)
{
	uint64_t z = (*state += UINT64_C(0x9E3779B97F4A7C15));

	z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
	z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
	return z ^ (z >> 31);
}

#endif
