#include "lake/mirror/fetch.h"

#include "lake/mirror/tenancy.h"

#include <inttypes.h>
#include <stdatomic.h>

/* Not in a table's folder, where an erasure would take a file that is arriving for a stray. */
#define ARRIVALS "_fetching"

int fetch_prepare(const struct fetch_site *site, struct error *err)
{
    const char *arrivals = PATH_JOIN(site->directory, ARRIVALS);
    int exists = fs_exists(site->fs, arrivals, err);
    if (exists < 0 || (exists && fs_remove_tree(site->fs, arrivals, err) < 0))
        return -1;
    return fs_make_directory(site->fs, arrivals, err);
}

static int fill(struct store *store, const char *key, uint64_t expected, struct file *file,
                struct error *err)
{
    if (store_get_file(store, key, file, err) < 0)
        return -1;
    int64_t bytes = file_size(file, err);
    if (bytes >= 0 && (uint64_t)bytes != expected)
        return error_set(err, ERROR_NOT_FOUND,
                         "it has %" PRId64 " bytes in the store, and was written with %" PRIu64,
                         bytes, expected);
    return bytes < 0 ? -1 : 0;
}

/* It is synced, because the next start takes a file that is there for the real one. */
static int download(const struct fetch_site *site, struct store *store, const char *key,
                    uint64_t bytes, struct error *err)
{
    static _Atomic uint64_t drafts;
    const char *draft = PATH_FORMAT("%s/" ARRIVALS "/%" PRIu64 ".tmp", site->directory, drafts++);
    struct file file;
    if (file_open(&file, site->fs, draft, FS_REPLACE, err) < 0)
        return -1;
    int result = fill(store, key, bytes, &file, err) < 0
                     ? -1
                     : file_publish(&file, PATH_JOIN(site->directory, key), err);
    file_close(&file);
    if (result < 0)
        fs_remove(site->fs, draft, &(struct error){0});
    return result;
}

int fetch_file(const struct fetch_site *site, struct store *store, const char *key, uint64_t bytes,
               struct error *err)
{
    int result = download(site, store, key, bytes, err);
    /* An empty mount point has no such file either, and may have been mounted just now. */
    if (result < 0 && err->code == ERROR_NOT_FOUND && tenancy_check_present(site->home, err) == 0)
        result = download(site, store, key, bytes, err);
    return result < 0 ? error_prefix(err, "cannot fetch %s", key) : 0;
}
