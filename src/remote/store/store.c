#include "remote/store/store.h"

#include "base/text.h"
#include "remote/store/driver.h"

#include <inttypes.h>

/* Leaves most of a name's room to the key. */
#define PREFIX_MAX 256

static const struct store_driver *const drivers[] = {
    &store_directory_driver,
    &store_s3_driver,
    &store_swift_driver,
};

/* Control characters do not survive a listing in XML. */
static bool is_printable(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if ((unsigned char)text.data[i] < ' ')
            return false;
    return text_is_utf8(text);
}

static int check_levels(struct slice path, const char *noun, struct error *err)
{
    if (!is_printable(path))
        return error_set(err, ERROR_INVALID, "a %s must be UTF-8 with no control characters", noun);
    for (struct slice level; slice_split(&path, '/', &level);)
        if (level.length == 0 || slice_is(level, ".") || slice_is(level, ".."))
            return error_set(err, ERROR_INVALID, "no level of a %s may be empty, \".\" or \"..\"",
                             noun);
    return 0;
}

struct address {
    const struct store_driver *driver;
    struct slice container, prefix;
};

/* No error repeats the URL, which may hold a secret by mistake. */
static int read_bucket_address(struct slice rest, struct address *address, struct error *err)
{
    /* Anywhere, since a secret may have a slash in it. */
    if (slice_contains(rest, '@') || slice_contains(rest, '?'))
        return error_set(err, ERROR_INVALID,
                         "a store's URL cannot have \"@\" or \"?\": credentials and the server's "
                         "address go in the environment");
    slice_split(&rest, '/', &address->container);
    address->prefix = rest;
    if (address->driver->check_container(address->container, err) < 0)
        return -1;
    if (rest.length > PREFIX_MAX)
        return error_set(err, ERROR_INVALID, "a prefix has at most %d bytes", PREFIX_MAX);
    return rest.length > 0 ? check_levels(rest, "prefix", err) : 0;
}

static int read_address(const char *url, struct address *address, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        struct slice scheme = slice_of(drivers[i]->scheme);
        if (!slice_starts_with(slice_of(url), scheme))
            continue;
        struct slice rest = slice_of(url + scheme.length);
        while (rest.length > 1 && rest.data[rest.length - 1] == '/')
            rest.length--;
        *address = (struct address){.driver = drivers[i], .container = rest};
        return drivers[i] == &store_directory_driver ? drivers[i]->check_container(rest, err)
                                                     : read_bucket_address(rest, address, err);
    }
    return error_set(err, ERROR_INVALID,
                     "write s3://BUCKET[/PREFIX], swift://CONTAINER[/PREFIX] or file:///DIRECTORY");
}

int store_check_url(const char *url, struct error *err)
{
    struct address address;
    return read_address(url, &address, err);
}

static struct store *make(const struct address *address, void *account)
{
    struct store *store = memory_new(1, sizeof *store);
    const char *slash = address->prefix.length > 0 ? "/" : "";
    store->driver = address->driver;
    store->account = account;
    store->container = slice_copy(address->container);
    store->prefix = memory_printf("%.*s%s", SLICE_ARGS(address->prefix), slash);
    store->url = memory_printf("%s%s%s%.*s", store->driver->scheme, store->container, slash,
                               SLICE_ARGS(address->prefix));
    return store;
}

struct store *store_open(const char *url, struct error *err)
{
    struct address address;
    if (read_address(url, &address, err) < 0)
        return NULL;
    void *account = address.driver->open(err);
    return account ? make(&address, account) : NULL;
}

struct store *store_open_directory(struct fs *fs, const char *path)
{
    return make(&(struct address){&store_directory_driver, .container = slice_of(path)}, fs);
}

struct store *store_open_sibling(struct store *store, const char *suffix)
{
    char *container = store->driver->name_sibling(store->container, suffix);
    struct slice prefix = slice_of(store->prefix);
    prefix.length -= prefix.length > 0;
    struct store *sibling =
        make(&(struct address){store->driver, slice_of(container), prefix}, store->account);
    sibling->parent = store;
    free(container);
    return sibling;
}

void store_cancel(struct store *store)
{
    atomic_store(&store->is_cancelled, true);
    if (store->driver->wake)
        store->driver->wake(store->account);
}

int store_check_cancelled(const struct store *store, struct error *err)
{
    for (; store; store = store->parent)
        if (atomic_load(&store->is_cancelled))
            return error_set(err, ERROR_BUSY, "the request was cancelled");
    return 0;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (!store->parent && store->driver->close)
        store->driver->close(store->account);
    free(store->container);
    free(store->prefix);
    free(store->url);
    free(store);
}

const char *store_url(const struct store *store)
{
    return store->url;
}

int store_prepare(struct store *store, struct error *err)
{
    if (store_check_cancelled(store, err) < 0 || store->driver->prepare(store, err) < 0)
        return error_prefix(err, "cannot use %s", store->url);
    return 0;
}

int store_retire(struct store *store, struct error *err)
{
    if (store_check_cancelled(store, err) < 0 || store->driver->retire(store, err) < 0)
        return error_prefix(err, "cannot remove %s", store->url);
    return 0;
}

/* Sets `name` to the key with the store's prefix. */
static int begin(const struct store *store, struct slice key, char name[PATH_MAX],
                 struct error *err)
{
    size_t room = STORE_NAME_MAX - strlen(store->prefix);
    if (key.length > room)
        return error_set(err, ERROR_INVALID, "a key has at most %zu bytes", room);
    path_format(name, "%s%.*s", store->prefix, SLICE_ARGS(key));
    return check_levels(key, "key", err) < 0 ? -1 : store_check_cancelled(store, err);
}

static int fail(const struct store *store, const char *verb, const char *key, struct error *err)
{
    struct slice shown = is_printable(slice_of(key)) ? slice_of(key) : SLICE("...");
    return error_prefix(err, "cannot %s %s/%.*s", verb, store->url,
                        SLICE_ARGS(text_shorten(shown, PREFIX_MAX)));
}

static int check_size(const struct store_upload *upload, struct error *err)
{
    int64_t size = upload_size(upload, err);
    if (size > (int64_t)STORE_OBJECT_MAX)
        return error_set(err, ERROR_TOO_LARGE, "an object has at most %" PRIu64 " bytes",
                         STORE_OBJECT_MAX);
    return size < 0 ? -1 : 0;
}

int store_put(struct store *store, const char *key, const struct store_upload *upload,
              struct error *err)
{
    char name[PATH_MAX];
    if (begin(store, slice_of(key), name, err) < 0 || check_size(upload, err) < 0 ||
        store->driver->put(store, name, upload, err) < 0)
        return fail(store, "write", key, err);
    return 0;
}

static int get(struct store *store, const char *key, struct download *download, struct error *err)
{
    char name[PATH_MAX];
    if (begin(store, slice_of(key), name, err) < 0)
        return fail(store, "read", key, err);
    int result = 0;
    if (download->offset > INT64_MAX || (download->is_range && download->limit > STORE_OBJECT_MAX))
        result = download_fail_range(download, err);
    else if (!download->is_range || download->limit > 0)
        result = store->driver->get(store, name, download, err);
    if (result == 0 && download->is_range && download->received < download->limit)
        result = download_fail_range(download, err);
    if (result == 0)
        return 0;
    download_undo(download, &(struct error){0});
    return fail(store, "read", key, err);
}

int store_get_file(struct store *store, const char *key, struct file *file, struct error *err)
{
    return get(store, key, &(struct download){.file = file, .limit = STORE_OBJECT_MAX}, err);
}

int store_get(struct store *store, const char *key, size_t limit, struct buffer *out,
              struct error *err)
{
    return get(store, key, &(struct download){.buffer = out, .limit = limit}, err);
}

int store_get_range(struct store *store, const char *key, uint64_t offset, size_t length,
                    struct buffer *out, struct error *err)
{
    struct download download = {.buffer = out, .is_range = true, .offset = offset, .limit = length};
    return get(store, key, &download, err);
}

int store_delete(struct store *store, const char *key, struct error *err)
{
    char name[PATH_MAX];
    if (begin(store, slice_of(key), name, err) < 0 || store->driver->remove(store, name, err) < 0)
        return fail(store, "delete", key, err);
    return 0;
}

struct listing {
    const struct store *store;
    struct slice folder; /* with the prefix */
    store_visit *visit;
    void *context;
    bool has_visit_failed;
};

static int visit_name(void *context, const char *name, uint64_t bytes, struct error *err)
{
    struct listing *listing = context;
    if (store_check_cancelled(listing->store, err) < 0)
        return -1;
    if (!slice_starts_with(slice_of(name), listing->folder))
        return error_set(err, ERROR_IO, "the store listed an object from another folder");
    /* Other programs leave such things as markers of folders, which no key can name. */
    const char *key = name + strlen(listing->store->prefix);
    if (strlen(name) > STORE_NAME_MAX || check_levels(slice_of(key), "key", &(struct error){0}) < 0)
        return 0;
    listing->has_visit_failed = listing->visit(listing->context, key, bytes, err) < 0;
    return listing->has_visit_failed ? -1 : 0;
}

static int check_folder(const struct store *store, struct slice folder, struct error *err)
{
    if (folder.length == 0)
        return store_check_cancelled(store, err);
    if (folder.data[--folder.length] != '/')
        return error_set(err, ERROR_INVALID, "a folder must end in \"/\"");
    return begin(store, folder, (char[PATH_MAX]){0}, err);
}

int store_list(struct store *store, const char *folder, store_visit *visit, void *context,
               struct error *err)
{
    const char *name = PATH_FORMAT("%s%s", store->prefix, folder);
    struct listing listing = {store, slice_of(name), visit, context, false};
    if (check_folder(store, slice_of(folder), err) < 0 ||
        store->driver->list(store, name, visit_name, &listing, err) < 0)
        return listing.has_visit_failed ? -1 : fail(store, "list", folder, err);
    return 0;
}
