/* A store in an S3 bucket, at AWS or anywhere else. */
#include "base/clock.h"
#include "remote/store/http.h"
#include "remote/store/s3_names.h"
#include "remote/store/s3_reply.h"
#include "remote/store/s3_sign.h"

/* Where a bucket is made unless the request names a region. */
#define FIRST_REGION "us-east-1"
#define REGION_MAX 63
#define PAGE_ENTRIES 1000

static const struct label_rules label_rules = {
    .prefix = "x-amz-meta-",
    .keeps_underscores = true,
    .total_max = 2000,
};

struct account {
    struct s3_credential credential;
    char *endpoint; /* NULL for AWS */
    struct http *http;
};

struct call {
    const char *method;
    const char *name;  /* NULL for the bucket */
    const char *query; /* may be NULL */
    const struct store_upload *upload;
    struct download *download;

    char sha256[DIGEST_TEXT_SIZE];
    uint64_t upload_bytes;
    struct http_reply reply;
    char code[S3_CODE_SIZE]; /* of the last failure */
};

static bool is_region(const char *text)
{
    size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return length > 0 && length <= REGION_MAX && !text[length];
}

static int read_region(struct account *account, struct error *err)
{
    char **region = &account->credential.region;
    const char *name = "AWS_REGION";
    if (wire_read_variable(name, region, err) < 0 ||
        (!*region && wire_read_variable(name = "AWS_DEFAULT_REGION", region, err) < 0))
        return -1;
    /* To guess would be to choose the country in which a new bucket is made. */
    if (!*region && !account->endpoint)
        return error_set(err, ERROR_INVALID,
                         "S3 needs AWS_REGION in the environment, or AWS_ENDPOINT_URL for a server "
                         "that is not Amazon's");
    if (!*region)
        *region = memory_copy_text(FIRST_REGION);
    return is_region(*region) ? 0
                              : error_set(err, ERROR_INVALID, "%s must be like eu-west-1", name);
}

static int read_settings(struct account *account, struct error *err)
{
    static const char *const needed[] = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", NULL};
    struct s3_credential *credential = &account->credential;
    if (wire_require_variables("S3", needed, err) < 0 ||
        wire_read_variable(needed[0], &credential->id, err) < 0 ||
        wire_read_variable(needed[1], &credential->secret, err) < 0 ||
        wire_read_variable("AWS_SESSION_TOKEN", &credential->token, err) < 0 ||
        wire_read_address("AWS_ENDPOINT_URL_S3", &account->endpoint, err) < 0 ||
        (!account->endpoint && wire_read_address("AWS_ENDPOINT_URL", &account->endpoint, err) < 0))
        return -1;
    return read_region(account, err);
}

static void close_account(void *context)
{
    struct account *account = context;
    http_free(account->http);
    free(account->credential.id);
    free(account->credential.secret);
    free(account->credential.token);
    free(account->credential.region);
    free(account->endpoint);
    free(account);
}

static void *open_account(struct error *err)
{
    struct account *account = memory_new(1, sizeof *account);
    if (read_settings(account, err) == 0)
        account->http = http_new("AWS_CA_BUNDLE", err);
    if (account->http)
        return account;
    close_account(account);
    return NULL;
}

static void wake(void *account)
{
    http_wake(((struct account *)account)->http);
}

static const struct fault {
    const char *code;
    enum error_code meaning;
    const char *advice;
} faults[] = {
    {"NoSuchKey", ERROR_NOT_FOUND, "there is no such object"},
    {"NoSuchBucket", ERROR_NOT_FOUND, "there is no such bucket"},
    {"InvalidAccessKeyId", ERROR_IO, "check AWS_ACCESS_KEY_ID"},
    {"SignatureDoesNotMatch", ERROR_IO, "check AWS_SECRET_ACCESS_KEY"},
    {"ExpiredToken", ERROR_IO, "renew AWS_SESSION_TOKEN and start again"},
    {"InvalidToken", ERROR_IO, "check AWS_SESSION_TOKEN"},
    {"AccessDenied", ERROR_IO, "the credential may not do this"},
    {"RequestTimeTooSkewed", ERROR_IO, "check this machine's clock"},
    {"AuthorizationHeaderMalformed", ERROR_IO, "check AWS_REGION"},
    {"PermanentRedirect", ERROR_IO, "check AWS_REGION"},
    {"IllegalLocationConstraintException", ERROR_IO, "check AWS_REGION"},
    {"BucketAlreadyExists", ERROR_IO, "someone else has a bucket of that name"},
    {"RequestTimeout", ERROR_BUSY, "the upload stalled"},
    {"IncompleteBody", ERROR_BUSY, "the upload was cut short"},
    {"XAmzContentSHA256Mismatch", ERROR_BUSY, "the upload was damaged on its way"},
    {"OperationAborted", ERROR_BUSY, "another request was in the way"},
    {"InternalError", ERROR_BUSY, "the store failed"},
    {"ServiceUnavailable", ERROR_BUSY, "the store is busy"},
    {"SlowDown", ERROR_BUSY, "the store is busy"},
};

/* Only S3's own word means absence: a 404 may come from a proxy that has lost its server. */
static int fail_call(const struct account *account, const struct http_request *request,
                     struct call *call, struct error *err)
{
    const struct fault *fault = NULL;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (strcmp(faults[i].code, call->code) == 0)
            fault = &faults[i];
    const char *region = headers_find(&call->reply.headers, "x-amz-bucket-region");
    struct buffer detail = {0};
    buffer_append_text(&detail, call->code);
    if (fault)
        buffer_printf(&detail, ": %s", fault->advice);
    if (is_region(region) && strcmp(region, account->credential.region) != 0)
        buffer_printf(&detail, " (the bucket is in %s)", region);
    http_fail(request, call->reply.status, buffer_text(&detail), err);
    buffer_free(&detail);
    if (fault)
        err->code = fault->meaning;
    return -1;
}

/* Sets the URL and the headers. */
static void address_call(const struct store *store, const struct call *call, struct buffer *url,
                         struct headers *headers)
{
    const struct account *account = store->account;
    s3_append_bucket_url(url, account->endpoint, account->credential.region, store->container);
    size_t host_start = strcspn(buffer_text(url), "/") + 2;
    size_t path_start = host_start + strcspn(url->data + host_start, "/");
    if (call->name || path_start == url->length)
        buffer_append_byte(url, '/');
    if (call->name)
        wire_append_escaped(url, slice_of(call->name), "/");

    char *host = slice_copy(slice_between(url->data + host_start, url->data + path_start));
    headers_add(headers, "host", host);
    free(host);
    if (call->upload)
        headers_add_labels(headers, call->upload, &label_rules);
    struct s3_signable signable = {call->method, buffer_text(url) + path_start,
                                   call->query ? call->query : "", call->sha256, clock_now()};
    s3_sign(&account->credential, &signable, headers);
    if (call->query)
        buffer_printf(url, "?%s", call->query);
}

static int try_call(struct store *store, struct call *call, struct error *err)
{
    struct account *account = store->account;
    struct buffer url = {0};
    struct headers headers = {0};
    address_call(store, call, &url, &headers);
    struct http_request request = {call->method, buffer_text(&url),  &headers,
                                   call->upload, call->upload_bytes, call->download};
    call->code[0] = '\0';
    int result = http_send(account->http, store, &request, &call->reply, err);
    if (result == 0)
        s3_read_error_code(buffer_slice(&call->reply.body), call->code);
    /* S3 may send 200 before it knows the outcome, and then an error as the body. */
    if (result == 0 && (call->reply.status / 100 != 2 || *call->code))
        result = fail_call(account, &request, call, err);
    headers_free(&headers);
    buffer_free(&url);
    return result;
}

/* The reply is left for the caller to free. */
static int ask(struct store *store, struct call *call, struct error *err)
{
    struct account *account = store->account;
    const struct store_upload *content = call->upload ? call->upload : &(struct store_upload){0};
    int64_t size = wire_digest(store, content, EVP_sha256(), call->sha256, err);
    if (size < 0)
        return -1;
    call->upload_bytes = (uint64_t)size;
    struct backoff backoff = {0};
    while (try_call(store, call, err) < 0) {
        /* MinIO also says this if a delete takes away the folder that a put is about to use. */
        bool is_doubtful = call->name && call->upload && strcmp(call->code, "AccessDenied") == 0;
        if (!(is_doubtful || err->code == ERROR_BUSY) ||
            !http_back_off(account->http, store, &backoff, err))
            return -1;
    }
    return 0;
}

/* A failure with the `harmless` code, if there is one, is success. */
static int order(struct store *store, struct call *call, const char *harmless, struct error *err)
{
    int result = ask(store, call, err);
    http_reply_free(&call->reply);
    return result < 0 && harmless && strcmp(call->code, harmless) == 0 ? 0 : result;
}

static bool is_absent(const struct call *call)
{
    return strcmp(call->code, "NoSuchBucket") == 0 || strcmp(call->code, "NoSuchKey") == 0;
}

/* Returns 0 if there is no bucket, or 1 with a page. The page must be freed even on failure. */
static int fetch_page(struct store *store, const char *folder, const char *token, int entries,
                      struct s3_page *page, struct error *err)
{
    struct buffer query = {0};
    if (token) {
        buffer_append_text(&query, "continuation-token=");
        wire_append_escaped(&query, slice_of(token), "");
        buffer_append_byte(&query, '&');
    }
    buffer_printf(&query, "encoding-type=url&list-type=2&max-keys=%d&prefix=", entries);
    wire_append_escaped(&query, slice_of(folder), "");
    struct call call = {.method = "GET", .query = buffer_text(&query)};
    *page = (struct s3_page){0};
    int result = 0;
    if (ask(store, &call, err) < 0)
        result = is_absent(&call) ? 0 : -1;
    else
        result = s3_read_page(buffer_slice(&call.reply.body), page, err) < 0 ? -1 : 1;
    http_reply_free(&call.reply);
    buffer_free(&query);
    return result;
}

static int make_bucket(struct store *store, struct error *err)
{
    const char *region = ((struct account *)store->account)->credential.region;
    struct buffer body = {0};
    if (strcmp(region, FIRST_REGION) != 0)
        buffer_printf(
            &body,
            "<CreateBucketConfiguration xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">"
            "<LocationConstraint>%s</LocationConstraint></CreateBucketConfiguration>",
            region);
    struct store_upload upload = {.bytes = buffer_slice(&body)};
    struct call call = {.method = "PUT", .upload = &upload};
    int result = order(store, &call, "BucketAlreadyOwnedByYou", err);
    buffer_free(&body);
    return result < 0 ? error_prefix(err, "there is no such bucket, and it cannot be made") : 0;
}

/* Looks with a listing, which even a credential that is bound to the prefix may ask for. */
static int prepare(struct store *store, struct error *err)
{
    struct s3_page page;
    int found = fetch_page(store, store->prefix, NULL, 1, &page, err);
    s3_page_free(&page);
    return found == 0 ? make_bucket(store, err) : MIN(found, 0);
}

static int retire(struct store *store, struct error *err)
{
    struct call call = {.method = "DELETE"};
    return order(store, &call, "BucketNotEmpty", err) < 0 && !is_absent(&call) ? -1 : 0;
}

static int put(struct store *store, const char *name, const struct store_upload *upload,
               struct error *err)
{
    return order(store, &(struct call){.method = "PUT", .name = name, .upload = upload}, NULL, err);
}

static int get(struct store *store, const char *name, struct download *download, struct error *err)
{
    struct call call = {.method = "GET", .name = name, .download = download};
    return order(store, &call, NULL, err);
}

static int remove_object(struct store *store, const char *name, struct error *err)
{
    struct call call = {.method = "DELETE", .name = name};
    return order(store, &call, NULL, err) < 0 && !is_absent(&call) ? -1 : 0;
}

static int list(struct store *store, const char *folder, store_visit *visit, void *context,
                struct error *err)
{
    struct s3_page last = {0};
    int result = 0;
    do {
        struct s3_page page;
        result = fetch_page(store, folder, last.next, PAGE_ENTRIES, &page, err) < 0 ? -1 : 0;
        if (result == 0 && page.next && last.next && strcmp(page.next, last.next) == 0)
            result = error_set(err, ERROR_IO, "the store repeats a page of the listing");
        for (size_t i = 0; result == 0 && i < page.count; i++)
            result = visit(context, page.entries[i].name, page.entries[i].bytes, err);
        s3_page_free(&last);
        last = page;
    } while (result == 0 && last.next);
    s3_page_free(&last);
    return result;
}

const struct store_driver store_s3_driver = {
    .scheme = "s3://",
    .check_container = s3_check_bucket,
    .open = open_account,
    .close = close_account,
    .wake = wake,
    .name_sibling = s3_name_sibling,
    .prepare = prepare,
    .retire = retire,
    .put = put,
    .get = get,
    .remove = remove_object,
    .list = list,
};
