/* Lets tests in Python call a store. Usage: store_probe URL
 *
 * Each line of input is a request in JSON, and is answered by a line. The first answer is that of
 * opening the store. SIGUSR1 cancels it. */
#include "base/memory.h"
#include "base/thread.h"
#include "remote/store/store.h"

#include <jansson.h>
#include <signal.h>

#define LABELS_MAX 1000

static const char *text_of(const json_t *request, const char *name)
{
    const char *text = json_string_value(json_object_get(request, name));
    return text ? text : "";
}

static int put(struct store *store, json_t *request, struct error *err)
{
    struct store_label labels[LABELS_MAX];
    struct store_upload upload = {.bytes = slice_of(text_of(request, "body")), .labels = labels};
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(request, "labels"), name, value) {
        if (upload.label_count < LABELS_MAX)
            labels[upload.label_count++] =
                (struct store_label){name, slice_of(json_string_value(value))};
    }
    return store_put(store, text_of(request, "key"), &upload, err);
}

static int get_by_file(struct store *store, const json_t *request, struct buffer *out,
                       struct error *err)
{
    struct file file;
    if (file_open(&file, fs_system(), text_of(request, "path"), FS_REPLACE, err) < 0)
        return -1;
    int result = store_get_file(store, text_of(request, "key"), &file, err);
    if (result == 0)
        result = fs_read_file(fs_system(), file.path, MIB, out, err);
    file_close(&file);
    return result;
}

static int note_key(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes, (void)err;
    buffer_printf(context, "%s\n", key);
    return 0;
}

static int obey(struct store *store, json_t *request, struct buffer *out, struct error *err)
{
    struct slice verb = slice_of(text_of(request, "verb"));
    const char *key = text_of(request, "key");
    if (slice_is(verb, "prepare"))
        return store_prepare(store, err);
    if (slice_is(verb, "put"))
        return put(store, request, err);
    if (slice_is(verb, "get"))
        return store_get(store, key, MIB, out, err);
    if (slice_is(verb, "get_file"))
        return get_by_file(store, request, out, err);
    if (slice_is(verb, "get_range"))
        return store_get_range(store, key, json_integer_value(json_object_get(request, "offset")),
                               json_integer_value(json_object_get(request, "length")), out, err);
    if (slice_is(verb, "delete"))
        return store_delete(store, key, err);
    if (slice_is(verb, "list"))
        return store_list(store, key, note_key, out, err);
    return error_set(err, ERROR_INVALID, "no such verb");
}

/* `err` is NULL for success. */
static void answer(const char *text, const struct error *err)
{
    static const char *const codes[ERROR_UNSUPPORTED + 1] = {
        [ERROR_INVALID] = "invalid", [ERROR_NOT_FOUND] = "not found",
        [ERROR_BUSY] = "busy",       [ERROR_FULL] = "full",
        [ERROR_IO] = "io",
    };
    json_t *reply = json_pack("[s?s]", err ? codes[err->code] : "ok", err ? err->message : text);
    json_dumpf(reply, stdout, 0);
    json_decref(reply);
    puts("");
    fflush(stdout);
}

static sigset_t signals;

static void *cancel_on_signal(void *store)
{
    sigwait(&signals, &(int){0});
    store_cancel(store);
    return NULL;
}

int main(int count, char **arguments)
{
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    struct error err;
    struct store *store = store_open(count == 2 ? arguments[1] : "", &err);
    answer("", store ? NULL : &err);
    if (!store)
        return 0;
    pthread_t canceller = thread_start("canceller", cancel_on_signal, store);
    for (json_t *request; (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        struct buffer out = {0};
        int result = obey(store, request, &out, &err);
        answer(buffer_text(&out), result < 0 ? &err : NULL);
        buffer_free(&out);
        json_decref(request);
    }
    pthread_kill(canceller, SIGUSR1);
    pthread_join(canceller, NULL);
    store_close(store);
    return 0;
}
