/* The version of the lake's directory. */
#include "lake/internal.h"

#define FORMAT_FILE "_weir_format"
#define FORMAT_LOCAL 1
/* The same, but files may be missing from the disk, because they are in a store. */
#define FORMAT_IN_STORE 2

static int write_version(const struct lake_options *options, int version, struct error *err)
{
    return fs_write_file(options->fs, PATH_JOIN(options->directory, FORMAT_FILE),
                         slice_of(PATH_FORMAT("%d\n", version)), err);
}

int format_check(const struct lake_options *options, struct error *err)
{
    struct buffer text = {0};
    int result =
        fs_read_file(options->fs, PATH_JOIN(options->directory, FORMAT_FILE), 64, &text, err);
    long version = strtol(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    if (result < 0 && err->code == ERROR_NOT_FOUND)
        return fs_make_directory(options->fs, options->directory, err) < 0
                   ? -1
                   : write_version(options, FORMAT_LOCAL, err);
    if (result == 0 && version > FORMAT_IN_STORE)
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s has lake format %ld, and this Weir knows only %d: run a newer Weir",
                         options->directory, version, FORMAT_IN_STORE);
    return result;
}

int format_require_store(const struct lake_options *options, struct error *err)
{
    return write_version(options, FORMAT_IN_STORE, err);
}
