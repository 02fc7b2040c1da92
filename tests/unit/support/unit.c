#include "unit.h"

#include "base/fs.h"

void assert_slice_equal(struct slice actual, const char *expected)
{
    CHECK(slice_is(actual, expected), "\"%.*s\" is not \"%s\"", SLICE_ARGS(actual), expected);
}

void assert_contains(const char *text, const char *part)
{
    CHECK(text && strstr(text, part), "\"%s\" lacks \"%s\"", text ? text : "(null)", part);
}

struct buffer bytes_of(const char *notation)
{
    struct buffer bytes = {0};
    buffer_reserve(&bytes, 1);
    for (char *at = (char *)notation; *(at += strspn(at, " "));) {
        if (*at == '\'') {
            size_t length = strcspn(at + 1, "'");
            buffer_append(&bytes, at + 1, length);
            at += length + 2;
        } else {
            buffer_append_byte(&bytes, (uint8_t)strtol(at, &at, 16));
        }
    }
    return bytes;
}

void assert_bytes_equal(struct slice actual, const char *notation)
{
    struct buffer expected = bytes_of(notation);
    struct buffer shown = {0};
    for (size_t i = 0; i < actual.length; i++)
        buffer_printf(&shown, "%02x ", (uint8_t)actual.data[i]);
    CHECK(slice_equal(actual, buffer_slice(&expected)), "got [%s], not [%s]", buffer_text(&shown),
          notation);
    buffer_free(&shown);
    buffer_free(&expected);
}

char *scratch_make(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = memory_printf("%s/weir-test-XXXXXX", parent ? parent : "/tmp");
    CHECK(mkdtemp(path), "cannot make %s", path);
    return path;
}

void scratch_remove(char *path)
{
    struct error err;
    SUCCEEDS(fs_remove_tree(fs_system(), path, &err));
    free(path);
}
