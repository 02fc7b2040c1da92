/* A store in a directory: each object is a file, and each level of its key a folder.
 *
 * Only store_prepare makes the directory. If it is absent, its disk may be unmounted, and an answer
 * such as "no objects" would be a lie. There are no locks: a put that loses its folder to the
 * pruning of a delete makes it again. */
#include "base/random.h"
#include "base/text.h"
#include "remote/store/driver.h"

#include <errno.h>
#include <pthread.h>

/* Starts the name of a file that is being written, at the top of the directory. */
#define PARTIAL ".weir-partial-"
#define PIECE_BYTES (256 * KIB)
#define PLACING_TRIES_MAX 100

/* Follows PARTIAL, and tells this process's files from those that a crash left. */
static char process_mark[17];

static void write_random_name(char name[17])
{
    unsigned char bytes[8];
    random_fill(bytes, sizeof bytes);
    text_write_hex(name, bytes, sizeof bytes);
}

static void choose_process_mark(void)
{
    write_random_name(process_mark);
}

static const char *own_mark(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_process_mark);
    return process_mark;
}

static bool is_partial(const char *name)
{
    return slice_starts_with(slice_of(name), SLICE(PARTIAL));
}

/* Whether a name is none of an object. A disk's own folder is closed to all but root. */
static bool is_reserved(const char *name)
{
    return is_partial(name) || slice_is((struct slice){name, strcspn(name, "/")}, "lost+found");
}

static bool means_absent(int64_t status)
{
    return status == -ENOENT || status == -ENOTDIR || status == -ENAMETOOLONG;
}

/* Returns 1 if the directory is there. A sibling may be absent, which is 0, while its parent shows
 * that the disk is not. */
static int find_root(const struct store *store, struct error *err)
{
    struct fs *fs = store->account;
    int64_t status = fs->operations->available(fs, store->container);
    if (status >= 0)
        return 1;
    if (status != -ENOENT)
        return error_system(err, (int)-status, "cannot reach %s", store->container);
    if (store->parent)
        return find_root(store->parent, err) < 0 ? -1 : 0;
    return error_set(err, ERROR_BUSY, "the directory %s is absent; is its disk mounted?",
                     store->container);
}

/* For a failure that the loss of the directory would explain better. */
static int explain(const struct store *store, struct error *err)
{
    if (find_root(store, err) == 0)
        return error_set(err, ERROR_NOT_FOUND, "there is no directory %s", store->container);
    return -1;
}

static int check_path(struct slice path, struct error *err)
{
    if (!slice_starts_with(path, SLICE("/")) || path.length == 1)
        return error_set(err, ERROR_INVALID, "write a whole path, as in file:///mnt/lake");
    if (path.length > PATH_MAX / 2)
        return error_set(err, ERROR_INVALID, "a path has at most %d bytes", PATH_MAX / 2);
    return 0;
}

static void *open_system(struct error *err)
{
    (void)err;
    return fs_system();
}

static char *name_sibling(const char *path, const char *suffix)
{
    return memory_printf("%s-%s", path, suffix);
}

static int remove_leftovers(struct store *store, struct error *err)
{
    struct slice own = slice_of(PATH_FORMAT(PARTIAL "%s", own_mark()));
    struct fs_names names;
    int result = fs_list(store->account, store->container, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        if (is_partial(names.names[i]) && !slice_starts_with(slice_of(names.names[i]), own))
            result = fs_remove(store->account, PATH_JOIN(store->container, names.names[i]), err);
    fs_names_free(&names);
    return result;
}

static int prepare(struct store *store, struct error *err)
{
    if (store->parent && find_root(store, err) < 0)
        return -1;
    if (fs_make_directory(store->account, store->container, err) < 0)
        return -1;
    return remove_leftovers(store, err);
}

/* The slash spares a file of that name. */
static int remove_folder(struct fs *fs, const char *path)
{
    return fs->operations->remove(fs, PATH_FORMAT("%s/", path));
}

static int retire(struct store *store, struct error *err)
{
    if (store->parent && find_root(store, err) < 0)
        return -1;
    if (remove_leftovers(store, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    int status = remove_folder(store->account, store->container);
    if (status < 0 && status != -ENOENT && status != -ENOTEMPTY)
        return error_system(err, -status, "cannot remove the directory");
    return 0;
}

/* Cuts the last level from a path, unless it is the store's directory. */
static bool go_up(const struct store *store, char *path)
{
    char *slash = strlen(path) > strlen(store->container) ? strrchr(path, '/') : NULL;
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

/* All of them, as whoever made or pruned one may not have synced yet. */
static int sync_folders(struct store *store, const char *name, struct error *err)
{
    char path[PATH_MAX];
    path_format(path, "%s/%s", store->container, name);
    struct fs *fs = store->account;
    while (go_up(store, path)) {
        int status = fs->operations->sync_directory(fs, path);
        if (status < 0 && (!means_absent(status) || strcmp(path, store->container) == 0))
            return error_system(err, -status, "cannot sync %s", path);
    }
    return 0;
}

static void prune_folders(struct store *store, const char *name)
{
    char path[PATH_MAX];
    path_format(path, "%s/%s", store->container, name);
    while (go_up(store, path) && strcmp(path, store->container) != 0)
        if (remove_folder(store->account, path) == -ENOTEMPTY)
            break;
}

/* Returns 0 or -errno. */
static int try_placing(struct store *store, const char *partial, const char *name)
{
    struct fs *fs = store->account;
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        int status = fs->operations->make_directory(
            fs, PATH_FORMAT("%s/%.*s", store->container, (int)(slash - name), name));
        if (status < 0 && status != -EEXIST)
            return status;
    }
    return fs->operations->rename(fs, partial, PATH_JOIN(store->container, name));
}

static int place(struct store *store, const char *partial, const char *name, struct error *err)
{
    int status = -ENOENT;
    for (int i = 0; i < PLACING_TRIES_MAX && status == -ENOENT; i++)
        status = try_placing(store, partial, name);
    if (status == 0)
        return sync_folders(store, name, err);
    prune_folders(store, name);
    if (status == -ENOTDIR || status == -EISDIR)
        return error_set(err, ERROR_CONFLICT, "in a directory, no key can be another's folder");
    if (status == -ENAMETOOLONG)
        return error_set(err, ERROR_INVALID, "in a directory, a level has at most %d bytes",
                         NAME_MAX);
    if (status == -ENOENT)
        return error_set(err, ERROR_BUSY, "its folder was removed meanwhile");
    return error_system(err, -status, "cannot name the file");
}

static int fill(struct store *store, struct file *file, const struct store_upload *upload,
                struct error *err)
{
    int64_t size = upload_size(upload, err);
    int result = size < 0 ? -1 : 0;
    char *piece = memory_resize(NULL, PIECE_BYTES, 1);
    for (uint64_t at = 0; result == 0 && at < (uint64_t)size; at += PIECE_BYTES) {
        size_t length = MIN(PIECE_BYTES, (uint64_t)size - at);
        if (store_check_cancelled(store, err) < 0 ||
            upload_read(upload, piece, length, at, err) < 0 ||
            file_write(file, (struct slice){piece, length}, at, err) < 0)
            result = -1;
    }
    free(piece);
    return result < 0 ? -1 : file_sync(file, err);
}

static int put(struct store *store, const char *name, const struct store_upload *upload,
               struct error *err)
{
    if (is_reserved(name))
        return error_set(err, ERROR_INVALID,
                         "in a directory, no key can start with lost+found/ or " PARTIAL);
    char unique[17];
    write_random_name(unique);
    const char *partial = PATH_FORMAT("%s/" PARTIAL "%s%s", store->container, own_mark(), unique);
    struct file file;
    if (find_root(store, err) < 0 || file_open(&file, store->account, partial, FS_REPLACE, err) < 0)
        return explain(store, err);
    int result = fill(store, &file, upload, err) < 0 ? -1 : place(store, partial, name, err);
    file_close(&file);
    if (result == 0)
        return 0;
    fs_remove(store->account, partial, &(struct error){0});
    return explain(store, err);
}

/* Returns 1 if it opened an object's file, and 0 if there is none or it is a folder. */
static int open_object(struct store *store, const char *name, struct file *file, struct error *err)
{
    struct fs *fs = store->account;
    const char *path = PATH_JOIN(store->container, name);
    int handle = is_reserved(name) ? -ENOENT : fs->operations->open(fs, path, FS_READ);
    if (handle < 0)
        return means_absent(handle) ? 0 : error_system(err, -handle, "cannot open %s", path);
    *file = (struct file){fs, handle, memory_copy_text(path)};
    if (fs->operations->read(fs, handle, &(char){0}, 1, 0) != -EISDIR)
        return 1;
    file_close(file);
    return 0;
}

static int drain(struct store *store, struct file *file, struct download *download,
                 struct error *err)
{
    char *piece = memory_resize(NULL, PIECE_BYTES, 1);
    int64_t count = 0;
    do {
        size_t wanted = download->is_range ? MIN(PIECE_BYTES, download->limit - download->received)
                                           : PIECE_BYTES;
        count = file_read(file, piece, wanted, download->offset + download->received, err);
        if (count > 0 && (store_check_cancelled(store, err) < 0 ||
                          download_add(download, (struct slice){piece, (size_t)count}, err) < 0))
            count = -1;
    } while (count == PIECE_BYTES);
    free(piece);
    return count < 0 ? -1 : 0;
}

static int get(struct store *store, const char *name, struct download *download, struct error *err)
{
    /* Before as well as after, lest the disk come back just in between. */
    if (find_root(store, err) < 0)
        return -1;
    struct file file;
    int found = open_object(store, name, &file, err);
    if (found == 0)
        error_format(err, ERROR_NOT_FOUND, "there is no such object");
    if (found <= 0)
        return explain(store, err);
    int result = drain(store, &file, download, err);
    file_close(&file);
    return result;
}

static int remove_object(struct store *store, const char *name, struct error *err)
{
    int found = find_root(store, err);
    if (found <= 0 || is_reserved(name))
        return MIN(found, 0);
    struct fs *fs = store->account;
    int status = fs->operations->remove(fs, PATH_JOIN(store->container, name));
    if (status < 0 && !means_absent(status) && status != -ENOTEMPTY)
        return error_system(err, -status, "cannot remove the file");
    prune_folders(store, name);
    return sync_folders(store, name, err) < 0 ? explain(store, err) : 0;
}

static int walk(struct store *store, const char *folder, store_visit *visit, void *context,
                struct error *err);

static int walk_entry(struct store *store, const char *name, store_visit *visit, void *context,
                      struct error *err)
{
    struct file file;
    int found = open_object(store, name, &file, err);
    if (found <= 0)
        return found < 0 ? -1 : walk(store, name, visit, context, err);
    int64_t size = file_size(&file, err);
    file_close(&file);
    return size < 0 ? -1 : visit(context, name, (uint64_t)size, err);
}

/* `folder` has no slash at its end. */
static int walk(struct store *store, const char *folder, store_visit *visit, void *context,
                struct error *err)
{
    const char *slash = *folder ? "/" : "";
    char *path = memory_printf("%s%s%s", store->container, slash, folder);
    struct fs_names names;
    int result = fs_list(store->account, path, &names, err);
    free(path);
    if (result < 0)
        return err->code == ERROR_NOT_FOUND ? MIN(find_root(store, err), 0) : -1;
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *name = memory_printf("%s%s%s", folder, slash, names.names[i]);
        if (!is_reserved(name) && strlen(name) <= STORE_NAME_MAX)
            result = walk_entry(store, name, visit, context, err);
        free(name);
    }
    fs_names_free(&names);
    return result;
}

static int list(struct store *store, const char *folder, store_visit *visit, void *context,
                struct error *err)
{
    const char *name = PATH_FORMAT("%.*s", *folder ? (int)strlen(folder) - 1 : 0, folder);
    struct fs *fs = store->account;
    if (find_root(store, err) < 0)
        return -1;
    /* With its slash, the name of an object is that of no folder. */
    if (fs->operations->available(fs, PATH_JOIN(store->container, folder)) == -ENOTDIR)
        return 0;
    return walk(store, name, visit, context, err);
}

const struct store_driver store_directory_driver = {
    .scheme = "file://",
    .check_container = check_path,
    .open = open_system,
    .name_sibling = name_sibling,
    .prepare = prepare,
    .retire = retire,
    .put = put,
    .get = get,
    .remove = remove_object,
    .list = list,
};
