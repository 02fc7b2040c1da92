#include "objects/storlet/usage.h"

#include "base/fs.h"
#include "base/memory.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/statfs.h>
#include <unistd.h>

#define BYTES_OF_EMPTY_FILE 1024
#define STATUS_BYTES_MAX (16 * KIB)

static DIR *open_listing(int parent, const char *path)
{
    int descriptor = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!listing && descriptor >= 0)
        close(descriptor);
    return listing;
}

static const char *next_id(DIR *listing)
{
    const struct dirent *entry = readdir(listing);
    while (entry && !isdigit((unsigned char)entry->d_name[0]))
        entry = readdir(listing);
    return entry ? entry->d_name : NULL;
}

/* That of its whole process, or zero if it has ended. Mapped files are not its own. */
static int64_t measure_thread(DIR *threads, const char *id)
{
    static const char *const labels[] = {"\nRssAnon:", "\nVmSwap:", "\nVmPTE:"};
    int file = openat(dirfd(threads), PATH_JOIN(id, "status"), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    char status[STATUS_BYTES_MAX];
    ssize_t length = read(file, status, sizeof status - 1);
    close(file);
    status[MAX(length, 0)] = '\0';
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const char *line = strstr(status, labels[i]);
        if (line)
            bytes += strtoll(line + strlen(labels[i]), NULL, 10) * (int64_t)KIB;
    }
    return bytes;
}

/* A process may live on when its first thread has ended. */
static int64_t measure_process(DIR *processes, const char *id)
{
    DIR *threads = open_listing(dirfd(processes), PATH_JOIN(id, "task"));
    if (!threads)
        return 0;
    int64_t bytes = 0;
    for (const char *thread = next_id(threads); thread && bytes == 0; thread = next_id(threads))
        bytes = measure_thread(threads, thread);
    closedir(threads);
    return bytes;
}

static int64_t measure_files(int root)
{
    int directory = openat(root, "tmp", O_PATH | O_CLOEXEC);
    if (directory < 0)
        return -1;
    struct statfs disk;
    int result = fstatfs(directory, &disk);
    close(directory);
    return result < 0 ? -1
                      : (int64_t)((disk.f_blocks - disk.f_bfree) * (uint64_t)disk.f_bsize +
                                  (disk.f_files - disk.f_ffree) * BYTES_OF_EMPTY_FILE);
}

int64_t usage_measure(int root)
{
    int64_t bytes = measure_files(root);
    DIR *processes = bytes < 0 ? NULL : open_listing(root, "proc");
    if (!processes)
        return -1;
    for (const char *id = next_id(processes); id; id = next_id(processes))
        bytes += measure_process(processes, id);
    closedir(processes);
    return bytes;
}
