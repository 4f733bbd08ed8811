/* For tests that run other programs, such as ssh-keygen, each in a scratch directory. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"

/* Runs shell text, which must succeed. out may be NULL. */
PRINTF_LIKE(2, 3) static void shell(struct buf *out, const char *format, ...)
{
	struct buf ignored = {0};
	struct error err;
	va_list args;

	va_start(args, format);
	char *command = xvasprintf(format, args);
	va_end(args);

	FILE *pipe = popen(command, "r");

	assert_non_null(pipe);
	assert_true(read_all(fileno(pipe), "output", 1 << 20, out ? out : &ignored, &err));
	if (pclose(pipe) != 0)
		fail_msg("%s failed", command);
	buf_free(&ignored);
	free(command);
}

static int enter_scratch(void **state)
{
	*state = xstrdup("/tmp/sandboxvm-keys-XXXXXX");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static int leave_scratch(void **state)
{
	shell(NULL, "rm -rf %s", (char *)*state);
	free(*state);
	return chdir("/");
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

#define assert_contains(text, part) \
	do { \
		if (!strstr(text, part)) \
			fail_msg("\"%s\" is not in \"%s\"", part, text); \
	} while (0)
