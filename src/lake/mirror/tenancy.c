#include "lake/mirror/tenancy.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "catalog/keys.h"
#include "lake/internal.h"
#include "lake/mirror/knock.h"
#include "lake/mirror/layout.h"
#include "lake/mirror/rebuild.h"

#include <inttypes.h>

#define MARKER "_weir_store"
#define DEED_FORMAT 1
#define TEXT_BYTES_MAX (64 * KIB)
/* How long a start waits for a store that it has had before. */
#define START_PATIENCE (3 * SECOND)

struct deed {
    bool exists;
    uint64_t hub;
    bool is_per_stream;
};

/* Frees the text. */
static json_t *parse(struct buffer *text, const char *name, struct error *err)
{
    json_t *object = json_loads(buffer_text(text), 0, NULL);
    buffer_free(text);
    if (!object)
        error_format(err, ERROR_IO, "%s is damaged", name);
    return object;
}

int tenancy_read(const struct lake_options *options, struct tenancy *tenancy, struct error *err)
{
    *tenancy = (struct tenancy){0};
    if (database_each(options->database, "SELECT id FROM hub", database_read_integer, &tenancy->hub,
                      err) < 0)
        return -1;
    const char *path = PATH_JOIN(options->directory, MARKER);
    struct buffer text = {0};
    if (fs_read_file(options->fs, path, TEXT_BYTES_MAX, &text, err) < 0) {
        buffer_free(&text);
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    }
    json_t *marker = parse(&text, path, err);
    const char *url = keys_get_text(marker, "url");
    tenancy->url = memory_copy_text(url ? url : "");
    tenancy->is_per_stream = json_is_true(keys_get(marker, "per_stream"));
    tenancy->is_rebuilding = json_is_true(keys_get(marker, "rebuilding"));
    json_decref(marker);
    return marker ? 0 : -1;
}

void tenancy_free(struct tenancy *tenancy)
{
    free(tenancy->url);
}

static int write_marker(const struct lake_options *options, const struct tenancy *tenancy,
                        struct error *err)
{
    json_t *marker = json_pack("{sssbsb}", "url", store_url(options->store), "per_stream",
                               tenancy->is_per_stream, "rebuilding", tenancy->is_rebuilding);
    char *text = keys_to_text(marker);
    int result = format_require_store(options, err) < 0
                     ? -1
                     : fs_write_file(options->fs, PATH_JOIN(options->directory, MARKER),
                                     slice_of(text), err);
    free(text);
    json_decref(marker);
    return result;
}

static int read_deed(struct store *store, struct deed *deed, struct error *err)
{
    *deed = (struct deed){0};
    struct buffer text = {0};
    if (store_get(store, LAYOUT_DEED, TEXT_BYTES_MAX, &text, err) < 0) {
        buffer_free(&text);
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    }
    json_t *object = parse(&text, LAYOUT_DEED, err);
    json_int_t format = json_integer_value(keys_get(object, "format"));
    const char *hub = keys_get_text(object, "hub");
    *deed = (struct deed){true, hub ? strtoull(hub, NULL, 16) : 0,
                          json_is_true(keys_get(object, "per_stream"))};
    json_decref(object);
    if (format > DEED_FORMAT)
        return error_set(err, ERROR_UNSUPPORTED,
                         "it has store format %lld, and this Weir knows only %d: run a newer Weir",
                         format, DEED_FORMAT);
    return object ? 0 : -1;
}

static int write_deed(struct store *store, const struct tenancy *tenancy, struct error *err)
{
    char *text =
        memory_printf("{\"format\":%d,\"hub\":\"%016" PRIx64 "\",\"per_stream\":%s}\n", DEED_FORMAT,
                      tenancy->hub, tenancy->is_per_stream ? "true" : "false");
    int result =
        store_put(store, LAYOUT_DEED, &(struct store_upload){.bytes = slice_of(text)}, err);
    free(text);
    return result;
}

static int require_deed(struct store *store, struct deed *deed, struct error *err)
{
    if (read_deed(store, deed, err) < 0)
        return -1;
    return deed->exists ? 0
                        : error_set(err, ERROR_CONFLICT,
                                    "it has no " LAYOUT_DEED ", so this hub's lake is not there");
}

int tenancy_check_present(struct store *store, struct error *err)
{
    return require_deed(store, &(struct deed){0}, err);
}

int tenancy_check(struct store *store, const struct tenancy *tenancy, struct error *err)
{
    struct deed deed;
    if (require_deed(store, &deed, err) < 0)
        return -1;
    if (deed.hub != tenancy->hub)
        return error_set(err, ERROR_CONFLICT,
                         "its lake is another hub's, or has been taken over: see --lake-reclaim");
    return 0;
}

struct inquiry {
    struct store *store;
    const struct tenancy *tenancy;
    struct error *err;
    int result;
    atomic_bool is_over;
};

static void *inquire(void *argument)
{
    struct inquiry *inquiry = argument;
    inquiry->result = tenancy_check(inquiry->store, inquiry->tenancy, inquiry->err);
    inquiry->is_over = true;
    return NULL;
}

/* Only cancelling cuts a request short, and that is for good, so it opens the store once more. */
static int check_briefly(const char *url, const struct tenancy *tenancy, struct error *err)
{
    struct inquiry inquiry = {store_open(url, err), tenancy, .err = err};
    if (!inquiry.store)
        return -1;
    pthread_t thread = thread_start("deed", inquire, &inquiry);
    int64_t deadline = clock_steady() + START_PATIENCE;
    while (!inquiry.is_over && clock_steady() < deadline)
        clock_sleep(MILLISECOND);
    store_cancel(inquiry.store);
    pthread_join(thread, NULL);
    store_close(inquiry.store);
    return inquiry.result;
}

static int reclaim(const struct lake_options *options, const struct tenancy *tenancy,
                   struct error *err)
{
    struct deed deed;
    if (require_deed(options->store, &deed, err) < 0)
        return -1;
    if (deed.hub == tenancy->hub)
        return 0;
    if (knock(options->store, options->knock_patience, err) < 0 ||
        write_deed(options->store, tenancy, err) < 0)
        return -1;
    report(REPORT_INFO, "took back the lake in %s", tenancy->url);
    return 0;
}

/* A hub must start while its store is down. But only the store can say that it has moved. */
static int resume(const struct lake_options *options, const struct tenancy *tenancy,
                  struct error *err)
{
    if (strcmp(tenancy->url, store_url(options->store)) != 0)
        return tenancy_check(options->store, tenancy, err) < 0
                   ? error_prefix(err, "the lake was in %s", tenancy->url)
                   : write_marker(options, tenancy, err);
    if (options->reclaims)
        return reclaim(options, tenancy, err);
    bool is_refused = check_briefly(tenancy->url, tenancy, err) < 0 &&
                      (err->code == ERROR_CONFLICT || err->code == ERROR_UNSUPPORTED);
    return is_refused ? -1 : 0;
}

/* The deed is changed first, which stops the hub that had the lake if it missed the knock. */
static int take_over(const struct lake_options *options, const struct tenancy *tenancy,
                     struct error *err)
{
    uint64_t documents = 0;
    if (write_deed(options->store, tenancy, err) < 0 ||
        database_each(options->database, "SELECT count(*) FROM documents", database_read_integer,
                      &documents, err) < 0)
        return -1;
    return documents == 0 && rebuild_catalogue(options, tenancy->is_per_stream, err) < 0 ? -1 : 1;
}

/* A data directory whose catalogue alone has been lost may have what the store has not. */
static int check_unused(const struct lake_options *options, struct error *err)
{
    uint64_t used = 0;
    struct fs_names names = {0};
    int result = database_each(options->database, "SELECT count(*) FROM documents",
                               database_read_integer, &used, err) < 0
                     ? -1
                     : fs_list(options->fs, options->directory, &names, err);
    for (size_t i = 0; i < names.count; i++)
        used += names.names[i][0] != '_';
    fs_names_free(&names);
    if (result == 0 && used > 0)
        return error_set(err, ERROR_CONFLICT,
                         "it holds another hub's lake: give this hub a place of its own, or start "
                         "one with an empty --data to take that lake over");
    return result;
}

static int move_in(const struct lake_options *options, struct tenancy *tenancy, struct error *err)
{
    struct deed deed;
    if (store_prepare(options->store, err) < 0 || read_deed(options->store, &deed, err) < 0)
        return -1;
    tenancy->is_per_stream = deed.exists ? deed.is_per_stream : options->is_per_stream;
    tenancy->is_rebuilding = deed.exists && deed.hub != tenancy->hub;
    if (tenancy->is_rebuilding &&
        (check_unused(options, err) < 0 || knock(options->store, options->knock_patience, err) < 0))
        return -1;
    if (!deed.exists) {
        if (write_deed(options->store, tenancy, err) < 0)
            return -1;
        report(REPORT_INFO, "there was no lake in %s, so this hub begins one",
               store_url(options->store));
    }
    return write_marker(options, tenancy, err);
}

static int settle(const struct lake_options *options, struct tenancy *tenancy, struct error *err)
{
    if (!tenancy->url && move_in(options, tenancy, err) < 0)
        return -1;
    if (options->is_per_stream && !tenancy->is_per_stream)
        return error_set(err, ERROR_CONFLICT,
                         "its streams share one container, and that cannot be changed");
    if (tenancy->is_rebuilding && tenancy->url &&
        strcmp(tenancy->url, store_url(options->store)) != 0)
        return error_set(err, ERROR_CONFLICT, "this hub is being rebuilt from %s", tenancy->url);
    if (tenancy->is_rebuilding)
        return take_over(options, tenancy, err);
    return tenancy->url ? resume(options, tenancy, err) : 0;
}

int tenancy_settle(const struct lake_options *options, struct error *err)
{
    struct tenancy tenancy = {0};
    int result = format_check(options, err) < 0 ? -1 : tenancy_read(options, &tenancy, err);
    if (result == 0 && !options->store && tenancy.url)
        result = error_set(err, ERROR_INVALID, "this hub's lake is in a store: give --lake %s",
                           tenancy.url);
    if (result == 0 && options->store && (result = settle(options, &tenancy, err)) < 0)
        error_format_prefix(err, "--lake %s", store_url(options->store));
    tenancy_free(&tenancy);
    return result;
}

int tenancy_confirm(const struct lake_options *options, struct error *err)
{
    struct tenancy tenancy;
    int result = tenancy_read(options, &tenancy, err);
    tenancy.is_rebuilding = false;
    if (result == 0)
        result = write_marker(options, &tenancy, err);
    tenancy_free(&tenancy);
    return result;
}
