#include "cli/import_files.h"

#include "refine/file/cell.h"
#include "refine/file/inlet.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES (64 * KIB)

static struct slice without_endings(const char *path)
{
    struct slice stem = slice_of(path);
    for (const char *dot;
         (dot = memrchr(stem.data, '.', stem.length)) && dot > stem.data && dot[-1] != '/';) {
        if (!cell_is_one_of(slice_between(dot + 1, stem.data + stem.length),
                            "gz csv tsv tab txt dat log json jsonl ndjson parquet"))
            break;
        stem = slice_between(stem.data, dot);
    }
    return stem;
}

static struct slice last_part(struct slice path)
{
    const char *slash = memrchr(path.data, '/', path.length);
    return slash ? slice_between(slash + 1, path.data + path.length) : path;
}

/* The name without its endings; and with its folder, if another folder has one of that name. */
static char *name_device(char **paths, size_t count, size_t index)
{
    struct slice path = without_endings(paths[index]);
    struct slice name = last_part(path);
    for (size_t i = 0; i < count; i++) {
        struct slice other = without_endings(paths[i]);
        if (slice_equal(last_part(other), name) && !slice_equal(other, path))
            return slice_copy(path);
    }
    return slice_copy(name);
}

struct import_file *import_files_new(char **paths, size_t count)
{
    struct import_file *files = memory_new(count, sizeof *files);
    for (size_t i = 0; i < count; i++) {
        bool is_input = strcmp(paths[i], "-") == 0;
        files[i].path = paths[i];
        files[i].name = is_input ? "standard input" : paths[i];
        files[i].device = is_input ? NULL : name_device(paths, count, i);
    }
    return files;
}

void import_files_free(struct import_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(files[i].device);
        if (files[i].spool)
            fclose(files[i].spool);
    }
    free(files);
}

static int spool(struct import_file *file, int from, struct error *err)
{
    file->spool = source_temporary_file(err);
    if (!file->spool)
        return -1;
    char bytes[COPY_BYTES];
    for (ssize_t count; (count = read(from, bytes, sizeof bytes)) != 0;) {
        if (count < 0)
            return error_system(err, errno, "cannot read it");
        if (fwrite(bytes, 1, (size_t)count, file->spool) < (size_t)count ||
            fflush(file->spool) != 0)
            return error_system(err, errno, "cannot copy it to a temporary file (see TMPDIR)");
    }
    return 0;
}

static int duplicate(int descriptor, struct error *err)
{
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? error_system(err, errno, "cannot open it") : copy;
}

int import_file_open(struct import_file *file, struct error *err)
{
    if (file->spool)
        return duplicate(fileno(file->spool), err);
    if (strcmp(file->path, "-") == 0)
        return spool(file, STDIN_FILENO, err) < 0 ? -1 : duplicate(fileno(file->spool), err);
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0)
        return error_system(err, errno, "cannot open it");
    bool is_known = fstat(descriptor, &status) == 0;
    if (is_known && S_ISREG(status.st_mode))
        return descriptor;
    int result = is_known && S_ISDIR(status.st_mode)
                     ? error_set(err, ERROR_INVALID, "it is a folder: name the files in it")
                     : spool(file, descriptor, err);
    close(descriptor);
    return result < 0 ? -1 : duplicate(fileno(file->spool), err);
}
