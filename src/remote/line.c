#include "remote/line.h"

#include "base/clock.h"
#include "base/memory.h"

#include <curl/curl.h>

#define READ_BYTES (64 * KIB)

struct line {
    CURLM *multi; /* which, unlike curl_easy_perform, can wait for an interrupter too */
    CURL *curl;
    curl_socket_t socket;
    char problem[CURL_ERROR_SIZE];
};

static void set_pem(CURL *curl, CURLoption option, const char *text)
{
    if (!text)
        return;
    struct curl_blob blob = {(void *)text, strlen(text), CURL_BLOB_COPY};
    curl_easy_setopt(curl, option, &blob);
}

static void set_options(struct line *line, const struct line_options *options)
{
    CURL *curl = line->curl;
    char *url = memory_printf("%s://%s", options->has_tls ? "https" : "http", options->address);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)(options->patience / MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, line->problem);
    /* Without this, giving up waits for a slow look-up of the host. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
    if (options->authorities || options->authorities_path) {
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(curl, CURLOPT_CAINFO,
                         options->authorities ? NULL : options->authorities_path);
    }
    set_pem(curl, CURLOPT_CAINFO_BLOB, options->authorities);
    set_pem(curl, CURLOPT_SSLCERT_BLOB, options->certificate);
    set_pem(curl, CURLOPT_SSLKEY_BLOB, options->key);
}

static CURLcode await_connection(struct line *line, int interrupter)
{
    for (;;) {
        int count = 0;
        if (curl_multi_perform(line->multi, &count) != CURLM_OK)
            return CURLE_FAILED_INIT;
        const CURLMsg *outcome = curl_multi_info_read(line->multi, &count);
        if (outcome)
            return outcome->data.result;
        struct curl_waitfd watch = {interrupter, .events = CURL_WAIT_POLLIN};
        if (curl_multi_poll(line->multi, &watch, 1, SECOND / MILLISECOND, NULL) != CURLM_OK ||
            watch.revents)
            return CURLE_ABORTED_BY_CALLBACK;
    }
}

static void explain(const struct line *line, CURLcode code, struct error *err)
{
    long number = 0;
    curl_easy_getinfo(line->curl, CURLINFO_OS_ERRNO, &number);
    const char *words = *line->problem ? line->problem : curl_easy_strerror(code);
    if (code == CURLE_COULDNT_CONNECT && number != 0)
        words = strerror((int)number);
    else if (code == CURLE_OPERATION_TIMEDOUT)
        words = "it did not answer in time";
    else if (code == CURLE_SSL_CONNECT_ERROR && strstr(words, "SSL_ERROR_SYSCALL"))
        words = "it hung up in the TLS handshake, so that port may not be for TLS";
    error_format(err, code == CURLE_PEER_FAILED_VERIFICATION ? ERROR_UNAUTHENTICATED : ERROR_IO,
                 "%s", words);
}

struct line *line_open(const struct line_options *options, struct error *err)
{
    struct line *line = memory_new(1, sizeof *line);
    line->multi = curl_multi_init();
    line->curl = curl_easy_init();
    CURLcode code = CURLE_FAILED_INIT;
    if (line->multi && line->curl) {
        set_options(line, options);
        if (curl_multi_add_handle(line->multi, line->curl) == CURLM_OK)
            code = await_connection(line, options->interrupter);
    }
    if (code == CURLE_OK)
        code = curl_easy_getinfo(line->curl, CURLINFO_ACTIVESOCKET, &line->socket);
    if (code == CURLE_OK)
        return line;
    explain(line, code, err);
    line_close(line);
    return NULL;
}

void line_close(struct line *line)
{
    if (!line)
        return;
    curl_multi_remove_handle(line->multi, line->curl);
    curl_easy_cleanup(line->curl);
    curl_multi_cleanup(line->multi);
    free(line);
}

int line_socket(const struct line *line)
{
    return line->socket;
}

ssize_t line_receive(struct line *line, struct buffer *input)
{
    size_t count = 0;
    CURLcode code =
        curl_easy_recv(line->curl, buffer_reserve(input, READ_BYTES), READ_BYTES, &count);
    if (code == CURLE_AGAIN)
        return 0;
    if (code != CURLE_OK || count == 0)
        return -1;
    input->length += count;
    return (ssize_t)count;
}

ssize_t line_send(struct line *line, struct slice bytes)
{
    size_t count = 0;
    CURLcode code = curl_easy_send(line->curl, bytes.data, bytes.length, &count);
    return code == CURLE_OK ? (ssize_t)count : code == CURLE_AGAIN ? 0 : -1;
}
