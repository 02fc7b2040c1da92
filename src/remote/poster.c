#include "remote/poster.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/url.h"

#include <curl/curl.h>
#include <utlist.h>

#define REPLY_BYTES_MAX (64 * KIB)
#define IDLE_CONNECTIONS_MAX 64L

struct transfer {
    CURL *curl;
    void *context;
    size_t reply_bytes;
    struct transfer *prev, *next;
};

struct poster {
    CURLM *multi;
    struct curl_slist *headers;
    char *direct_hosts;
    int64_t timeout;
    poster_done *done;
    struct transfer *transfers;
};

/* libcurl makes these unless it is out of memory. */
static void *made(void *handle)
{
    if (!handle)
        abort();
    return handle;
}

struct poster *poster_new(int64_t timeout, poster_done *done)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct poster *poster = memory_new(1, sizeof *poster);
    *poster = (struct poster){
        .multi = made(curl_multi_init()),
        .direct_hosts = url_direct_hosts(),
        .timeout = timeout,
        .done = done,
    };
    poster->headers = made(curl_slist_append(NULL, "Content-Type: application/json"));
    curl_multi_setopt(poster->multi, CURLMOPT_MAXCONNECTS, IDLE_CONNECTIONS_MAX);
    return poster;
}

static void free_transfer(struct poster *poster, struct transfer *transfer)
{
    curl_multi_remove_handle(poster->multi, transfer->curl);
    curl_easy_cleanup(transfer->curl);
    free(transfer);
}

void poster_free(struct poster *poster)
{
    if (!poster)
        return;
    for (struct transfer *transfer; (transfer = poster->transfers);) {
        poster->transfers = transfer->next;
        free_transfer(poster, transfer);
    }
    curl_multi_cleanup(poster->multi);
    curl_slist_free_all(poster->headers);
    free(poster->direct_hosts);
    free(poster);
    curl_global_cleanup();
}

/* Only the status matters. The rest is read so that the connection can be used again. */
static size_t discard_reply(char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes;
    struct transfer *transfer = context;
    transfer->reply_bytes += size * count;
    return transfer->reply_bytes <= REPLY_BYTES_MAX ? size * count : 0;
}

static void set_way(const struct poster *poster, CURL *curl, const char *url)
{
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, poster->direct_hosts);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(poster->timeout / MILLISECOND));
    /* Without this, giving up waits for a slow look-up of the host, and so does every other post.
     */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities && *authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
}

void poster_post(struct poster *poster, const char *url, struct slice body, void *context)
{
    struct transfer *transfer = memory_new(1, sizeof *transfer);
    CURL *curl = made(curl_easy_init());
    *transfer = (struct transfer){.curl = curl, .context = context};
    set_way(poster, curl, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "weir/" WEIR_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, poster->headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.length);
    curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, body.data);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, discard_reply);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    if (curl_multi_add_handle(poster->multi, curl) != CURLM_OK)
        abort(); /* out of memory */
    DL_APPEND(poster->transfers, transfer);
}

/* A status stands even if the rest of the reply was too long, too slow or cut short. */
static int judge(CURL *curl, CURLcode code, struct error *err)
{
    long status = 0;
    long number = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &number);
    if (status / 100 == 2)
        return 0;
    bool blames_body = status == 400 || status == 413 || status == 422;
    if (status / 100 > 2)
        return error_set(err, blames_body ? ERROR_INVALID : ERROR_IO, "it answered %ld%s", status,
                         status / 100 == 3 ? ", and redirects are not followed" : "");
    if (code == CURLE_COULDNT_CONNECT && number != 0)
        return error_system(err, (int)number, "cannot connect");
    if (code == CURLE_OPERATION_TIMEDOUT)
        return error_set(err, ERROR_IO, "it did not answer in time");
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_set(err, ERROR_IO,
                         "its certificate is not trusted, has expired or names another host");
    return error_set(err, ERROR_IO, "%s", curl_easy_strerror(code));
}

static void finish(struct poster *poster, CURL *curl, CURLcode code)
{
    char *private = NULL;
    curl_easy_getinfo(curl, CURLINFO_PRIVATE, &private);
    struct transfer *transfer = (void *)private;
    void *context = transfer->context;
    struct error err;
    int result = judge(curl, code, &err);
    DL_DELETE(poster->transfers, transfer);
    free_transfer(poster, transfer);
    poster->done(context, result < 0 ? &err : NULL);
}

void poster_run(struct poster *poster, int64_t deadline)
{
    int64_t now = clock_steady();
    int64_t wait = deadline > now ? MIN(deadline - now, HOUR) : 0;
    int count = 0;
    curl_multi_poll(poster->multi, NULL, 0, (int)((wait + MILLISECOND - 1) / MILLISECOND), NULL);
    curl_multi_perform(poster->multi, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(poster->multi, &count));)
        if (message->msg == CURLMSG_DONE)
            finish(poster, message->easy_handle, message->data.result);
}

void poster_wake(struct poster *poster)
{
    curl_multi_wakeup(poster->multi);
}
