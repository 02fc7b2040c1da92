#include "remote/store/http.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"
#include "base/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <utlist.h>

#define CONNECT_SECONDS 10L
/* A transfer that is slower than this for so long has stalled. */
#define STALL_BYTES_A_SECOND 64L
#define STALL_SECONDS 30L
#define HEAD_BYTES_MAX (64 * KIB)
/* A page of a thousand names, each escaped at its worst. */
#define BODY_BYTES_MAX (8 * MIB)
#define IDLE_LINES_MAX 8

/* Five pauses that double come to about two seconds. */
#define PAUSES_MAX 5
#define PAUSE_FIRST (64 * MILLISECOND)
/* No try begins later than this after the first failure. */
#define RETRY_SPAN (10 * SECOND)

/* Holds a connection, and serves one request at a time. */
struct line {
    CURLM *multi;
    struct line *next;
};

struct http {
    char *authorities;
    char *direct_hosts;
    pthread_mutex_t lock;
    pthread_cond_t woken;
    struct line *idle, *busy;
    size_t idle_count;
};

struct transfer {
    CURL *curl;
    const struct http_request *request;
    struct http_reply *reply;
    uint64_t sent;
    size_t head_bytes;
    bool has_failed; /* in a callback, which set `err` */
    struct error *err;
};

/* libcurl makes these unless it is out of memory. */
static void *made(void *handle)
{
    if (!handle)
        abort();
    return handle;
}

struct http *http_new(const char *authorities_variable, struct error *err)
{
    const char *path = getenv(authorities_variable);
    if (!path || !*path)
        path = getenv(authorities_variable = "SSL_CERT_FILE");
    if (path && *path && access(path, R_OK) < 0) {
        error_format_system(err, errno, "%s: cannot read %s", authorities_variable, path);
        err->code = ERROR_INVALID;
        return NULL;
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct http *http = memory_new(1, sizeof *http);
    http->authorities = path && *path ? memory_copy_text(path) : NULL;
    http->direct_hosts = url_direct_hosts();
    pthread_mutex_init(&http->lock, NULL);
    pthread_cond_init(&http->woken, NULL);
    return http;
}

static void free_line(struct line *line)
{
    curl_multi_cleanup(line->multi);
    free(line);
}

void http_free(struct http *http)
{
    if (!http)
        return;
    for (struct line *line; (line = http->idle);) {
        http->idle = line->next;
        free_line(line);
    }
    pthread_cond_destroy(&http->woken);
    pthread_mutex_destroy(&http->lock);
    free(http->authorities);
    free(http->direct_hosts);
    free(http);
    curl_global_cleanup();
}

void http_wake(struct http *http)
{
    pthread_mutex_lock(&http->lock);
    for (const struct line *line = http->busy; line; line = line->next)
        curl_multi_wakeup(line->multi);
    pthread_cond_broadcast(&http->woken);
    pthread_mutex_unlock(&http->lock);
}

static struct line *take_line(struct http *http)
{
    pthread_mutex_lock(&http->lock);
    struct line *line = http->idle;
    if (line) {
        http->idle = line->next;
        http->idle_count--;
    } else {
        line = memory_new(1, sizeof *line);
        line->multi = made(curl_multi_init());
    }
    LL_PREPEND(http->busy, line);
    pthread_mutex_unlock(&http->lock);
    return line;
}

static void return_line(struct http *http, struct line *line)
{
    pthread_mutex_lock(&http->lock);
    struct line **link = &http->busy;
    while (*link != line)
        link = &(*link)->next;
    *link = line->next;
    bool is_kept = http->idle_count < IDLE_LINES_MAX;
    if (is_kept) {
        LL_PREPEND(http->idle, line);
        http->idle_count++;
    }
    pthread_mutex_unlock(&http->lock);
    if (!is_kept)
        free_line(line);
}

void http_reply_free(struct http_reply *reply)
{
    headers_free(&reply->headers);
    buffer_free(&reply->body);
    reply->status = 0;
}

static size_t give_upload(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t length = MIN(size * count, transfer->request->upload_bytes - transfer->sent);
    transfer->has_failed =
        upload_read(transfer->request->upload, bytes, length, transfer->sent, transfer->err) < 0;
    transfer->sent += length;
    return transfer->has_failed ? CURL_READFUNC_ABORT : length;
}

/* libcurl starts again if a kept connection turns out to be dead. */
static int seek_upload(void *context, curl_off_t offset, int origin)
{
    struct transfer *transfer = context;
    transfer->sent = (uint64_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static void note_header(struct headers *headers, struct slice line)
{
    struct slice name;
    if (slice_starts_with(line, SLICE("HTTP/")))
        headers_free(headers);
    else if (slice_split(&line, ':', &name) && line.data) {
        char *lower = slice_copy(name);
        char *value = slice_copy(slice_trim(line));
        for (char *at = lower; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        headers_add(headers, lower, value);
        free(lower);
        free(value);
    }
}

static size_t take_head(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    transfer->head_bytes += size * count;
    if (transfer->head_bytes > HEAD_BYTES_MAX) {
        error_format(transfer->err, ERROR_IO, "the reply's headers pass %zu bytes", HEAD_BYTES_MAX);
        transfer->has_failed = true;
        return 0;
    }
    note_header(&transfer->reply->headers, (struct slice){bytes, size * count});
    return size * count;
}

/* Other bytes than were asked for must never pass for them. */
static int check_download(const struct download *download, const struct http_reply *reply,
                          struct error *err)
{
    /* Else a body that is cut short looks whole. */
    if (!*headers_find(&reply->headers, "content-length") &&
        !*headers_find(&reply->headers, "transfer-encoding"))
        return error_set(err, ERROR_IO, "the reply does not say how long it is");
    char start[32];
    snprintf(start, sizeof start, "bytes %" PRIu64 "-", download->offset);
    struct slice range = slice_of(headers_find(&reply->headers, "content-range"));
    bool is_right = reply->status == 206
                        ? download->is_range && slice_starts_with(range, slice_of(start))
                        : reply->status == 200 && download->offset == 0;
    return is_right ? 0 : error_set(err, ERROR_IO, "the reply is not the part that was asked for");
}

static int keep_body(struct transfer *transfer, struct slice bytes, struct error *err)
{
    struct http_reply *reply = transfer->reply;
    struct download *download = transfer->request->download;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &reply->status);
    if (download && reply->status / 100 == 2) {
        if (download->received == 0 && check_download(download, reply, err) < 0)
            return -1;
        return download_add(download, bytes, err);
    }
    if (bytes.length > BODY_BYTES_MAX - reply->body.length)
        return error_set(err, ERROR_IO, "the reply passes %zu bytes", BODY_BYTES_MAX);
    buffer_append_slice(&reply->body, bytes);
    return 0;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    if (keep_body(transfer, (struct slice){bytes, size * count}, transfer->err) == 0)
        return size * count;
    transfer->has_failed = true;
    return CURL_WRITEFUNC_ERROR;
}

static void set_way(const struct http *http, CURL *curl)
{
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "weir/" WEIR_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, http->direct_hosts);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, STALL_BYTES_A_SECOND);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
    /* Without this, cancelling waits for a slow look-up of the host. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
    if (http->authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, http->authorities);
}

static void set_request(struct transfer *transfer)
{
    CURL *curl = transfer->curl;
    const struct http_request *request = transfer->request;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_head);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    if (!request->upload)
        return;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->upload_bytes);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_upload);
    curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, seek_upload);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, transfer);
}

static struct curl_slist *list_headers(const struct http_request *request)
{
    struct curl_slist *list = NULL;
    struct buffer line = {0};
    for (size_t i = 0; i < request->headers->count; i++, line.length = 0) {
        const struct header *header = &request->headers->items[i];
        buffer_printf(&line, "%s: %s", header->name, header->value);
        list = made(curl_slist_append(list, buffer_text(&line)));
    }
    const struct download *download = request->download;
    if (download && download->is_range) {
        buffer_printf(&line, "range: bytes=%" PRIu64 "-%" PRIu64, download->offset,
                      download->offset + download->limit - 1);
        list = made(curl_slist_append(list, buffer_text(&line)));
    }
    buffer_free(&line);
    return list;
}

static int fail_transfer(const struct transfer *transfer, CURLcode code, struct error *err)
{
    long number = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_OS_ERRNO, &number);
    bool is_lasting = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    if (code == CURLE_COULDNT_CONNECT && number != 0)
        error_format_system(err, (int)number, "cannot connect");
    else if (code == CURLE_OPERATION_TIMEDOUT)
        error_format(err, ERROR_BUSY, "it did not answer in time");
    else if (code == CURLE_PEER_FAILED_VERIFICATION)
        error_format(err, ERROR_IO,
                     "its certificate is not trusted, has expired or names another host");
    else
        error_format(err, ERROR_BUSY, "%s", curl_easy_strerror(code));
    err->code = is_lasting ? ERROR_IO : ERROR_BUSY;
    char *origin = url_origin(transfer->request->url);
    error_format_prefix(err, "%s", origin);
    free(origin);
    return -1;
}

static int conclude(struct transfer *transfer, CURLcode code, struct error *err)
{
    struct http_reply *reply = transfer->reply;
    const struct download *download = transfer->request->download;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &reply->status);
    if (transfer->has_failed)
        return -1;
    /* A server that refuses an upload may hang up on the rest of it. */
    bool is_refusal = reply->status >= 300 && code == CURLE_SEND_ERROR;
    if (code != CURLE_OK && !is_refusal)
        return fail_transfer(transfer, code, err);
    return download && reply->status / 100 == 2 ? check_download(download, reply, err) : 0;
}

static int perform(const struct store *store, CURLM *multi, struct transfer *transfer,
                   struct error *err)
{
    while (store_check_cancelled(store, err) == 0) {
        int count = 0;
        CURLMcode code = curl_multi_perform(multi, &count);
        const CURLMsg *message = curl_multi_info_read(multi, &count);
        if (message)
            return conclude(transfer, message->data.result, err);
        if (code == CURLM_OK)
            code = curl_multi_poll(multi, NULL, 0, (int)(SECOND / MILLISECOND), NULL);
        if (code != CURLM_OK)
            return error_set(err, ERROR_BUSY, "%s", curl_multi_strerror(code));
    }
    return -1;
}

int http_send(struct http *http, const struct store *store, const struct http_request *request,
              struct http_reply *reply, struct error *err)
{
    http_reply_free(reply);
    if (request->download && download_undo(request->download, err) < 0)
        return -1;
    CURL *curl = made(curl_easy_init());
    struct transfer transfer = {.curl = curl, .request = request, .reply = reply, .err = err};
    struct curl_slist *headers = list_headers(request);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    set_way(http, curl);
    set_request(&transfer);

    struct line *line = take_line(http);
    if (curl_multi_add_handle(line->multi, curl) != CURLM_OK)
        abort(); /* out of memory */
    int result = perform(store, line->multi, &transfer, err);
    curl_multi_remove_handle(line->multi, curl);
    curl_easy_cleanup(curl);
    return_line(http, line);
    curl_slist_free_all(headers);
    return result;
}

int http_fail(const struct http_request *request, long status, const char *detail,
              struct error *err)
{
    if (status == 416 && request->download)
        return download_fail_range(request->download, err);
    /* 498 is how Swift says to slow down. */
    bool may_pass = status == 408 || status == 429 || status == 498 ||
                    (status >= 500 && status != 501 && status != 507);
    enum error_code code = may_pass ? ERROR_BUSY : status == 507 ? ERROR_FULL : ERROR_IO;
    char *origin = url_origin(request->url);
    error_format(err, code, "%s answered %ld%s%s%s", origin, status, *detail ? " " : "", detail,
                 status / 100 == 3 ? "; redirects are not followed" : "");
    free(origin);
    return -1;
}

bool http_back_off(struct http *http, const struct store *store, struct backoff *backoff,
                   struct error *err)
{
    int64_t now = clock_steady();
    if (backoff->failures == 0)
        backoff->first_failure = now;
    if (backoff->failures == PAUSES_MAX || now - backoff->first_failure > RETRY_SPAN)
        return false;
    /* From half to one and a half times, so that those who failed together try apart. */
    int64_t pause = PAUSE_FIRST << backoff->failures++;
    uint32_t chance = 0;
    random_fill(&chance, sizeof chance);
    int64_t deadline = now + pause / 2 + chance % pause;
    pthread_mutex_lock(&http->lock);
    bool is_waiting = true;
    while (is_waiting && store_check_cancelled(store, err) == 0)
        is_waiting = thread_wait_until(&http->woken, &http->lock, deadline);
    pthread_mutex_unlock(&http->lock);
    return !is_waiting;
}
