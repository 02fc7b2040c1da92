/* A store in a container of OpenStack Swift, through its own API and tempauth. */
#include "base/text.h"
#include "base/url.h"
#include "remote/store/http.h"

#include <jansson.h>
#include <pthread.h>
#include <strings.h>

/* Of Swift's 256, the rest is for a sibling's suffix. */
#define CONTAINER_MAX 190
#define PAGE_ENTRIES 1000
/* Swift accepts 4,096 bytes of labels, but on ext4 they must share a block of that size with the
 * object's name and Swift's own notes, or the upload fails. */
#define LABEL_ROOM 3400
#define LABEL_OVERHEAD 52

/* What signing in yields. Both are NULL before it. */
struct session {
    char *url, *token;
};

struct account {
    char *auth_url, *user, *key;
    struct http *http;
    pthread_mutex_t lock; /* for the session */
    struct session session;
};

struct call {
    const char *method;
    const char *name;  /* NULL for the container */
    const char *query; /* may be NULL */
    const struct store_upload *upload;
    struct download *download;

    char md5[DIGEST_TEXT_SIZE];
    uint64_t upload_bytes;
    struct http_reply reply;
};

static int check_container(struct slice name, struct error *err)
{
    bool is_valid = name.length > 0 && name.length <= CONTAINER_MAX && text_is_utf8(name) &&
                    name.data[0] != '.' && !slice_contains(name, ':');
    for (size_t i = 0; is_valid && i < name.length; i++)
        is_valid = (unsigned char)name.data[i] >= ' ';
    if (is_valid)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "a container's name is 1 to %d bytes of text, with no \":\" and no \".\" at "
                     "its start; the server's address goes in ST_AUTH",
                     CONTAINER_MAX);
}

static char *name_sibling(const char *container, const char *suffix)
{
    return memory_printf("%s-%s", container, suffix);
}

/* Either text may be NULL. */
static void set_session(struct session *session, const char *url, const char *token)
{
    free(session->url);
    free(session->token);
    session->url = url ? memory_copy_text(url) : NULL;
    session->token = token ? memory_copy_text(token) : NULL;
}

static void close_account(void *context)
{
    struct account *account = context;
    http_free(account->http);
    set_session(&account->session, NULL, NULL);
    pthread_mutex_destroy(&account->lock);
    free(account->auth_url);
    free(account->user);
    free(account->key);
    free(account);
}

static void *open_account(struct error *err)
{
    static const char *const needed[] = {"ST_AUTH", "ST_USER", "ST_KEY", NULL};
    struct account *account = memory_new(1, sizeof *account);
    pthread_mutex_init(&account->lock, NULL);
    if (wire_require_variables("Swift", needed, err) == 0 &&
        wire_read_address(needed[0], &account->auth_url, err) == 0 &&
        wire_read_variable(needed[1], &account->user, err) == 0 &&
        wire_read_variable(needed[2], &account->key, err) == 0)
        account->http = http_new("OS_CACERT", err);
    if (account->http)
        return account;
    close_account(account);
    return NULL;
}

static void wake(void *account)
{
    http_wake(((struct account *)account)->http);
}

static bool is_secure(const char *url)
{
    return strncasecmp(url, "https:", 6) == 0;
}

static int read_session(const struct account *account, const struct http_request *request,
                        const struct http_reply *reply, struct session *session, struct error *err)
{
    if (reply->status == 401 || reply->status == 403)
        return http_fail(request, reply->status, "to signing in: check ST_USER and ST_KEY", err);
    if (reply->status / 100 != 2)
        return http_fail(request, reply->status, "to signing in at ST_AUTH", err);
    const char *url = headers_find(&reply->headers, "x-storage-url");
    const char *token = headers_find(&reply->headers, "x-auth-token");
    if (!*token || url_check(url, err) < 0)
        return error_set(err, ERROR_IO,
                         "signing in gave no token and address; ST_AUTH must be like "
                         "https://swift.example.org/auth/v1.0");
    if (is_secure(account->auth_url) && !is_secure(url))
        return error_set(err, ERROR_IO,
                         "signing in over https gave an address without it; set tempauth's "
                         "storage_url_scheme");
    set_session(session, url, token);
    return 0;
}

/* No lock is held meanwhile, so that each thread can be cancelled. Several may sign in at once. */
static int sign_in(struct store *store, struct session *session, struct error *err)
{
    struct account *account = store->account;
    struct headers headers = {0};
    headers_add(&headers, "x-auth-user", account->user);
    headers_add(&headers, "x-auth-key", account->key);
    struct http_request request = {.method = "GET", .url = account->auth_url, .headers = &headers};
    struct http_reply reply = {0};
    int result = http_send(account->http, store, &request, &reply, err);
    if (result == 0)
        result = read_session(account, &request, &reply, session, err);
    http_reply_free(&reply);
    headers_free(&headers);
    if (result == 0) {
        pthread_mutex_lock(&account->lock);
        set_session(&account->session, session->url, session->token);
        pthread_mutex_unlock(&account->lock);
    }
    return result;
}

static int judge(const struct http_request *request, const struct call *call, struct error *err)
{
    const struct http_reply *reply = &call->reply;
    bool is_put = call->name && call->upload;
    /* Without Swift's own mark, a 404 may come from a proxy that has lost its server. */
    if (reply->status == 404 && *headers_find(&reply->headers, "x-trans-id"))
        return error_set(err, ERROR_NOT_FOUND, "there is no such %s",
                         call->name && !is_put ? "object" : "container");
    if (reply->status == 401 || reply->status == 403)
        return http_fail(request, reply->status, "as ST_USER may not do this", err);
    /* These mean that Swift holds a version with a later time, which it keeps. */
    if (call->name && reply->status == (is_put ? 202 : 409))
        return error_set(err, ERROR_BUSY, "another change to the object was in the way");
    bool is_success = reply->status / 100 == 2;
    const char *etag = headers_find(&reply->headers, "etag");
    if (is_put && (reply->status == 422 || (is_success && !strcasestr(etag, call->md5))))
        return error_set(err, ERROR_BUSY, "the upload was damaged on its way");
    return is_success ? 0 : http_fail(request, reply->status, "", err);
}

static void add_labels(struct headers *headers, const struct store *store, const struct call *call)
{
    /* Swift stores a name in up to two bytes for each of its own. */
    size_t names = 2 * (strlen(store->container) + strlen(call->name));
    struct label_rules rules = {
        .prefix = "x-object-meta-",
        .keeps_underscores = false, /* it would turn them into hyphens */
        .overhead = LABEL_OVERHEAD,
        .total_max = LABEL_ROOM - MIN(names, LABEL_ROOM),
    };
    headers_add_labels(headers, call->upload, &rules);
}

static int send_call(struct store *store, const struct session *session, struct call *call,
                     struct error *err)
{
    struct account *account = store->account;
    struct buffer url = {0};
    buffer_printf(&url, "%s/", session->url);
    wire_append_escaped(&url, slice_of(store->container), "");
    if (call->name) {
        buffer_append_byte(&url, '/');
        wire_append_escaped(&url, slice_of(call->name), "/");
    }
    if (call->query)
        buffer_printf(&url, "?%s", call->query);

    struct headers headers = {0};
    headers_add(&headers, "x-auth-token", session->token);
    /* Any one replica may lack an object, or still have one that was replaced or erased. */
    if (strcmp(call->method, "GET") == 0)
        headers_add(&headers, "x-newest", "true");
    if (call->name && call->upload) {
        headers_add(&headers, "etag", call->md5);
        add_labels(&headers, store, call);
    }
    struct http_request request = {call->method, buffer_text(&url),  &headers,
                                   call->upload, call->upload_bytes, call->download};
    int result = http_send(account->http, store, &request, &call->reply, err);
    if (result == 0)
        result = judge(&request, call, err);
    headers_free(&headers);
    buffer_free(&url);
    return result;
}

static int try_call(struct store *store, struct call *call, struct error *err)
{
    struct account *account = store->account;
    struct session session = {0};
    pthread_mutex_lock(&account->lock);
    set_session(&session, account->session.url, account->session.token);
    pthread_mutex_unlock(&account->lock);
    http_reply_free(&call->reply);
    int result = session.token ? 0 : sign_in(store, &session, err);
    if (result == 0)
        result = send_call(store, &session, call, err);
    if (result < 0 && call->reply.status == 401 && sign_in(store, &session, err) == 0)
        result = send_call(store, &session, call, err);
    set_session(&session, NULL, NULL);
    return result;
}

/* The reply is left for the caller to free. */
static int ask(struct store *store, struct call *call, struct error *err)
{
    struct account *account = store->account;
    int64_t size = call->upload ? wire_digest(store, call->upload, EVP_md5(), call->md5, err) : 0;
    if (size < 0)
        return -1;
    call->upload_bytes = (uint64_t)size;
    struct backoff backoff = {0};
    while (try_call(store, call, err) < 0)
        if (err->code != ERROR_BUSY || !http_back_off(account->http, store, &backoff, err))
            return -1;
    return 0;
}

static int order(struct store *store, struct call *call, struct error *err)
{
    int result = ask(store, call, err);
    http_reply_free(&call->reply);
    return result;
}

static int prepare(struct store *store, struct error *err)
{
    if (order(store, &(struct call){.method = "GET", .query = "limit=1"}, err) == 0)
        return 0;
    if (err->code != ERROR_NOT_FOUND)
        return -1;
    if (order(store, &(struct call){.method = "PUT", .upload = &(struct store_upload){0}}, err) < 0)
        return error_prefix(err, "there is no such container, and it cannot be made");
    return 0;
}

static int retire(struct store *store, struct error *err)
{
    struct call call = {.method = "DELETE"};
    int result = ask(store, &call, err);
    bool has_objects = call.reply.status == 409;
    http_reply_free(&call.reply);
    return result < 0 && !has_objects && err->code != ERROR_NOT_FOUND ? -1 : 0;
}

static int put(struct store *store, const char *name, const struct store_upload *upload,
               struct error *err)
{
    return order(store, &(struct call){.method = "PUT", .name = name, .upload = upload}, err);
}

static int get(struct store *store, const char *name, struct download *download, struct error *err)
{
    return order(store, &(struct call){.method = "GET", .name = name, .download = download}, err);
}

static int remove_object(struct store *store, const char *name, struct error *err)
{
    int result = order(store, &(struct call){.method = "DELETE", .name = name}, err);
    return result < 0 && err->code != ERROR_NOT_FOUND ? -1 : 0;
}

/* An array of the objects after `marker`, which is empty at the end. */
static json_t *fetch_page(struct store *store, const char *folder, struct slice marker,
                          struct error *err)
{
    struct buffer query = {0};
    buffer_printf(&query, "format=json&limit=%d&prefix=", PAGE_ENTRIES);
    wire_append_escaped(&query, slice_of(folder), "");
    buffer_append_text(&query, "&marker=");
    wire_append_escaped(&query, marker, "");
    struct call call = {.method = "GET", .query = buffer_text(&query)};
    json_t *page = NULL;
    if (ask(store, &call, err) < 0) {
        page = err->code == ERROR_NOT_FOUND ? json_array() : NULL;
    } else {
        struct slice body = call.reply.status == 204 ? SLICE("[]") : buffer_slice(&call.reply.body);
        page = json_loadb(body.data, body.length, 0, NULL);
        if (!json_is_array(page)) {
            json_decref(page);
            page = NULL;
            error_format(err, ERROR_IO, "the reply is not a listing of Swift's");
        }
    }
    http_reply_free(&call.reply);
    buffer_free(&query);
    return page;
}

static int visit_page(json_t *page, struct buffer *marker, store_visit *visit, void *context,
                      struct error *err)
{
    for (size_t i = 0; i < json_array_size(page); i++) {
        const char *name = NULL;
        json_int_t bytes = 0;
        if (json_unpack(json_array_get(page, i), "{s:s, s:I}", "name", &name, "bytes", &bytes) <
                0 ||
            bytes < 0)
            return error_set(err, ERROR_IO, "the reply is not a listing of Swift's");
        if (slice_compare(slice_of(name), buffer_slice(marker)) <= 0)
            return error_set(err, ERROR_IO, "the store repeats a page of the listing");
        marker->length = 0;
        buffer_append_text(marker, name);
        if (visit(context, name, (uint64_t)bytes, err) < 0)
            return -1;
    }
    return 0;
}

/* Only an empty page ends it, as a server may give fewer than were asked for. */
static int list(struct store *store, const char *folder, store_visit *visit, void *context,
                struct error *err)
{
    struct buffer marker = {0};
    int result = 0;
    for (bool has_more = true; has_more && result == 0;) {
        json_t *page = fetch_page(store, folder, buffer_slice(&marker), err);
        result = page ? visit_page(page, &marker, visit, context, err) : -1;
        has_more = json_array_size(page) > 0;
        json_decref(page);
    }
    buffer_free(&marker);
    return result;
}

const struct store_driver store_swift_driver = {
    .scheme = "swift://",
    .check_container = check_container,
    .open = open_account,
    .close = close_account,
    .wake = wake,
    .name_sibling = name_sibling,
    .prepare = prepare,
    .retire = retire,
    .put = put,
    .get = get,
    .remove = remove_object,
    .list = list,
};
