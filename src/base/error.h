/* The one error type: a code, and a message that gains context on its way up.
 *
 * Unless a header says otherwise, a function that takes a `struct error *` returns 0 or a
 * pointer on success, and -1 or NULL with the error set. */
#pragma once

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum error_code {
    ERROR_INVALID = 1, /* the input is wrong */
    ERROR_UNAUTHENTICATED,
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,
    ERROR_TOO_LARGE,
    ERROR_BUSY, /* try again soon */
    ERROR_FULL, /* no room on the disk */
    ERROR_IO,
    ERROR_UNSUPPORTED, /* a format that this version does not know */
};

struct error {
    enum error_code code;
    char message[1024];
};

void error_format(struct error *err, enum error_code code, const char *format, ...) PRINTF_LIKE(3);
void error_format_system(struct error *err, int number, const char *format, ...) PRINTF_LIKE(3);
void error_format_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

static inline int error_failure(void)
{
    return -1;
}

/* Each of these is -1, to be returned. They are macros so that analysers see the value. */

/* error_set(err, code, format, ...) */
#define error_set(...) (error_format(__VA_ARGS__), error_failure())
/* error_system(err, errno, format, ...) appends the system's words, and derives the code. */
#define error_system(...) (error_format_system(__VA_ARGS__), error_failure())
/* error_prefix(err, format, ...) puts "context: " before the message. */
#define error_prefix(...) (error_format_prefix(__VA_ARGS__), error_failure())
