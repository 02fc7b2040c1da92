/* cmocka, and what most unit tests add to it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* cmocka's own failures jump away unseen by analysers, which then follow impossible paths. */
#define CHECK(condition, ...)      \
    do {                           \
        if (!(condition)) {        \
            fail_msg(__VA_ARGS__); \
            abort();               \
        }                          \
    } while (0)

/* For a call that is given `&err`. */
#define SUCCEEDS(call) CHECK((call) >= 0, "%s: %s", #call, err.message)

void assert_slice_equal(struct slice actual, const char *expected);
void assert_contains(const char *text, const char *part);

/* Bytes from text such as "30 05 'abc' 00", where quotes hold plain text. */
struct buffer bytes_of(const char *notation);
void assert_bytes_equal(struct slice actual, const char *notation);

/* A new directory on the real file system; removing it frees the path. */
char *scratch_make(void);
void scratch_remove(char *path);
