#include "cli/remote.h"

#include "access/pass.h"
#include "base/fs.h"
#include "base/memory.h"
#include "base/url.h"
#include "catalog/keys.h"
#include "cli/settings.h"
#include "network/hello.h"

#include <curl/curl.h>
#include <errno.h>
#include <sys/stat.h>

#define CONNECT_SECONDS 10L
#define REPLY_BYTES_MAX (256 * MIB)

struct remote {
    CURL *curl;
    char *url;
    char *token;
    const char *authorities; /* a file of those to trust instead of the system's, or NULL */
    char *public_key;        /* a file with the only one to trust, or NULL */
    char curl_problem[CURL_ERROR_SIZE];
    struct addresses addresses;
    struct buffer reply;
    const struct call *call; /* that is under way */
    int file_error;          /* the errno of its source or sink */
    /* Why it cannot be called. This waits for the first call, so that wrong usage is told first. */
    struct error problem;
};

const struct flag remote_flags[] = {
    {"data", "DIR", DIRECTORY_DEFAULT, "find the hub and admin's token here; or WEIR_DATA", 0},
    {"url", "URL", NULL, "the hub's address; or WEIR_URL", 0},
    {"token", "TOKEN", NULL, "a party's token; or WEIR_TOKEN", 0},
    {"ca-file", "FILE", NULL, "the authorities to trust for an https URL; or WEIR_CA_FILE", 0},
    {0},
};

static size_t take_reply(char *bytes, size_t size, size_t count, void *context)
{
    struct remote *remote = context;
    struct buffer *reply = &remote->reply;
    long status = 0;
    curl_easy_getinfo(remote->curl, CURLINFO_RESPONSE_CODE, &status);
    if (remote->call->sink && status / 100 == 2) {
        size_t written = fwrite(bytes, 1, size * count, remote->call->sink);
        remote->file_error = written < size * count ? errno : 0;
        return written;
    }
    if (reply->length > REPLY_BYTES_MAX)
        return 0;
    buffer_append(reply, bytes, size * count);
    return size * count;
}

/* libcurl's own reader would take a failure for the end, and so store half an object. */
static size_t give_source(char *bytes, size_t size, size_t count, void *context)
{
    struct remote *remote = context;
    size_t length = fread(bytes, 1, size * count, remote->call->source);
    if (!ferror(remote->call->source))
        return length;
    remote->file_error = errno;
    return CURL_READFUNC_ABORT;
}

static struct remote *remote_new(const char *url, const char *token, const char *directory)
{
    struct remote *remote = memory_new(1, sizeof *remote);
    struct slice base = slice_of(url);
    base.length -= base.length > 0 && base.data[base.length - 1] == '/';
    remote->url = memory_printf("%s%.*s", strstr(url, "://") ? "" : "http://", SLICE_ARGS(base));
    remote->token = token ? slice_copy(slice_trim(slice_of(token)))
                          : directory_read_token(directory, &remote->problem);
    remote->curl = curl_easy_init();
    if (!remote->token)
        error_format_prefix(&remote->problem,
                            "no token: give --token, or the hub's directory as --data");
    else if (strpbrk(remote->token, "\r\n"))
        error_format(&remote->problem, ERROR_INVALID, "the token holds a line break");
    else if (!remote->curl)
        error_format(&remote->problem, ERROR_IO, "cannot start libcurl");
    return remote;
}

/* Its certificate need not name the local address, so over HTTPS it is known by its key. */
struct remote *remote_in(const char *directory, const struct addresses *addresses,
                         const char *token)
{
    const char *plain = addresses->of[DOOR_HTTP];
    const char *secure = addresses->of[DOOR_HTTPS];
    if (*plain)
        return remote_new(plain, token, directory);
    struct remote *remote = remote_new(PATH_FORMAT("https://%s", secure), token, directory);
    remote->public_key = memory_copy_text(PATH_JOIN(directory, DIRECTORY_PUBLIC_KEY_FILE));
    if (!*secure)
        error_format(&remote->problem, ERROR_NOT_FOUND,
                     "the hub in %s has neither --http nor --https", directory);
    return remote;
}

static struct remote *find_by_link(const char *link, const char *mark)
{
    char *url = slice_copy(slice_between(link, mark));
    struct remote *remote = remote_new(url, mark + strlen(PASS_URL_MARK), NULL);
    free(url);
    return remote;
}

static struct remote *find(const struct arguments *arguments)
{
    const char *directory = arguments_or_environment(arguments, "data", "WEIR_DATA");
    const char *url = arguments_or_environment(arguments, "url", "WEIR_URL");
    const char *token = arguments_or_environment(arguments, "token", "WEIR_TOKEN");
    struct addresses addresses = {
        {[DOOR_MQTT] = SETTINGS_DEFAULT_MQTT, [DOOR_HTTP] = SETTINGS_DEFAULT_HTTP}};
    bool is_running = directory_read_addresses(directory, &addresses);
    /* A subject's link is both. */
    url = token && strstr(token, PASS_URL_MARK) ? token : url;
    const char *mark = url ? strstr(url, PASS_URL_MARK) : NULL;
    struct remote *remote = mark  ? find_by_link(url, mark)
                            : url ? remote_new(url, token, directory)
                                  : remote_in(directory, &addresses, token);
    remote->authorities = arguments_or_environment(arguments, "ca-file", "WEIR_CA_FILE");
    remote->addresses = addresses;
    /* A directory's token goes only to its own hub, or to one that the user has named. */
    if (!is_running && !url && (!token || arguments_has(arguments, "data")))
        error_format(
            &remote->problem, ERROR_NOT_FOUND,
            "no hub is running in %s: start one with \"weir serve\", or give --data or --url",
            directory);
    return remote;
}

int remote_run(struct arguments *arguments, remote_work *work, struct error *err)
{
    struct remote *remote = find(arguments);
    int result = work(remote, arguments, err);
    remote_free(remote);
    return result;
}

struct remote *remote_of_own_hub(const struct addresses *addresses, const char *directory)
{
    return remote_in(directory, addresses, NULL);
}

void remote_free(struct remote *remote)
{
    curl_easy_cleanup(remote->curl);
    buffer_free(&remote->reply);
    free(remote->url);
    free(remote->token);
    free(remote->public_key);
    free(remote);
}

const char *remote_url(const struct remote *remote)
{
    return remote->url;
}

const char *remote_token(const struct remote *remote)
{
    return remote->token;
}

const char *remote_mqtt_address(const struct remote *remote)
{
    return remote->addresses.of[DOOR_MQTT];
}

static bool is_id(const char *word)
{
    return strlen(word) + 1 == HUB_ID_SIZE && !word[strspn(word, "0123456789abcdef")];
}

static void append_escaped(const struct remote *remote, struct buffer *url, char before,
                           const char *text)
{
    char *escaped = curl_easy_escape(remote->curl, text, 0);
    buffer_printf(url, "%c%s", before, escaped);
    curl_free(escaped);
}

static void append_parameter(const struct remote *remote, struct buffer *url, size_t index,
                             const char *name, const char *value)
{
    append_escaped(remote, url, index == 0 ? '?' : '&', name);
    append_escaped(remote, url, '=', value);
}

static int write_url(const struct remote *remote, const struct call *call, struct buffer *url,
                     struct error *err)
{
    buffer_printf(url, "%s/v1", remote->url);
    for (size_t i = 0; i < COUNT_OF(call->path) && call->path[i]; i++) {
        /* A server decodes %2F before it splits the path, so escaping would not be enough. */
        if (!is_id(call->path[i]) && document_check_name(call->path[i], err) < 0)
            return -1;
        buffer_printf(url, "/%s", call->path[i]);
    }
    if (call->key)
        append_escaped(remote, url, '/', call->key);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(call->parameters) && call->parameters[i]; i += 2)
        append_parameter(remote, url, count++, call->parameters[i], call->parameters[i + 1]);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(call->more_parameters, name, value)
        append_parameter(remote, url, count++, name, json_string_value(value));
    return 0;
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *start,
                                     const char *value)
{
    char *line = memory_printf("%s%s", start, value);
    headers = curl_slist_append(headers, line);
    free(line);
    return headers;
}

static CURLcode choose_trust(const struct remote *remote)
{
    CURL *curl = remote->curl;
    if (remote->public_key) {
        /* libcurl checks a pinned key whether or not it checks the certificate. */
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
        return curl_easy_setopt(curl, CURLOPT_PINNEDPUBLICKEY, remote->public_key);
    }
    if (!remote->authorities)
        return CURLE_OK;
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return curl_easy_setopt(curl, CURLOPT_CAINFO, remote->authorities);
}

static struct curl_slist *list_headers(const struct remote *remote, const struct call *call)
{
    struct curl_slist *headers = add_header(NULL, "Authorization: Bearer ", remote->token);
    headers = add_header(headers, "Accept: ", call->accept ? call->accept : "application/json");
    const char *lines_type = call->lines_type ? call->lines_type : "application/x-ndjson";
    bool has_own_type = call->lines.data || call->source;
    headers = add_header(headers, "Content-Type: ", has_own_type ? lines_type : "application/json");
    const char *name = NULL;
    json_t *value = NULL;
    /* To libcurl "Name:" removes a header, and "Name;" is an empty one. */
    json_object_foreach(call->headers, name, value)
        headers =
            add_header(headers, PATH_FORMAT("%s%s", name, json_string_length(value) ? ": " : ";"),
                       json_string_value(value));
    return headers;
}

/* What has no known length, as a pipe or a file of /proc has not, goes in chunks. */
static void attach_source(struct remote *remote, FILE *source)
{
    CURL *curl = remote->curl;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_source);
    curl_easy_setopt(curl, CURLOPT_READDATA, remote);
    struct stat status;
    off_t start = ftello(source);
    if (start >= 0 && fstat(fileno(source), &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size > start)
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)(status.st_size - start));
}

static CURLcode perform(struct remote *remote, const struct call *call, const char *url)
{
    struct curl_slist *headers = list_headers(remote, call);
    char *json = call->body ? keys_to_text(call->body) : memory_copy_text("");
    struct slice body = call->lines.data ? call->lines : slice_of(json);
    char *direct = url_direct_hosts();

    CURL *curl = remote->curl;
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOPROXY, direct);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    if (call->source) {
        attach_source(remote, call->source);
    } else if (call->method[0] == 'P') {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.length);
    }
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, remote);
    remote->call = call;
    remote->file_error = 0;
    remote->reply.length = 0;
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, remote->curl_problem);
    CURLcode code = choose_trust(remote);
    if (code == CURLE_OK)
        code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    free(direct);
    free(json);
    return code;
}

static int explain_failure(const struct remote *remote, CURLcode code, struct error *err)
{
    if (remote->file_error)
        return error_system(err, remote->file_error, "cannot %s",
                            code == CURLE_WRITE_ERROR ? "write the output" : "read the input");
    if (code == CURLE_PARTIAL_FILE)
        return error_set(err, ERROR_IO, "the reply from %s was cut short", remote->url);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return error_set(err, ERROR_IO,
                         "cannot trust %s: %s (its certificate must name that host, and come from "
                         "an authority of the system's or in --ca-file)",
                         remote->url, remote->curl_problem);
    return error_set(err, ERROR_IO, "cannot reach a hub at %s: %s", remote->url,
                     curl_easy_strerror(code));
}

static int explain_refusal(const struct remote *remote, long status, struct error *err)
{
    json_t *problem = json_loadb(buffer_slice(&remote->reply).data, remote->reply.length, 0, NULL);
    const char *detail = keys_get_text(problem, "detail");
    if (detail)
        error_format(err, status == 404 ? ERROR_NOT_FOUND : ERROR_INVALID, "%s", detail);
    else
        error_format(err, ERROR_IO, "%s answered %ld, and is perhaps no hub", remote->url, status);
    json_decref(problem);
    return -1;
}

int remote_call(struct remote *remote, const struct call *call, struct slice *reply,
                struct error *err)
{
    if (remote->problem.code) {
        *err = remote->problem;
        return -1;
    }
    struct buffer url = {0};
    int result = write_url(remote, call, &url, err);
    CURLcode code = result < 0 ? CURLE_OK : perform(remote, call, buffer_text(&url));
    buffer_free(&url);
    if (result < 0)
        return -1;
    if (code != CURLE_OK)
        return explain_failure(remote, code, err);
    long status = 0;
    curl_easy_getinfo(remote->curl, CURLINFO_RESPONSE_CODE, &status);
    *reply = buffer_slice(&remote->reply);
    return status / 100 == 2 ? (int)status : explain_refusal(remote, status, err);
}

json_t *remote_call_json(struct remote *remote, const struct call *call, struct error *err)
{
    struct slice reply;
    if (remote_call(remote, call, &reply, err) < 0)
        return NULL;
    json_t *value = json_loadb(reply.data, reply.length, 0, NULL);
    if (!value)
        error_format(err, ERROR_IO, "%s did not answer with JSON, and is perhaps no hub",
                     remote->url);
    return value;
}

json_t *remote_call_readings(struct remote *remote, const struct call *call, struct error *err)
{
    struct slice reply;
    if (remote_call(remote, call, &reply, err) < 0)
        return NULL;
    json_error_t problem;
    json_t *value = json_loadb(reply.data, reply.length, JSON_ALLOW_NUL, &problem);
    if (!value)
        error_format(err, ERROR_IO, "cannot read the hub's answer: %s", problem.text);
    return value;
}

int remote_sql(struct remote *remote, const char *sql, const char *accept, struct slice *reply,
               struct error *err)
{
    json_t *body = json_pack("{ss}", "sql", sql);
    if (!body)
        return error_set(err, ERROR_INVALID, "the query is not UTF-8");
    int result =
        remote_call(remote, &(struct call){"POST", {"sql"}, body, .accept = accept}, reply, err);
    json_decref(body);
    return result < 0 ? -1 : 0;
}

int remote_sql_integer(struct remote *remote, const char *sql, int64_t *value, struct error *err)
{
    struct slice reply;
    if (remote_sql(remote, sql, NULL, &reply, err) < 0)
        return -1;
    json_t *result = json_loadb(reply.data, reply.length, 0, NULL);
    const json_t *cell = json_array_get(json_array_get(keys_get(result, "rows"), 0), 0);
    bool found = json_is_integer(cell);
    *value = json_integer_value(cell);
    json_decref(result);
    return found ? 0 : error_set(err, ERROR_IO, "the hub did not answer with a number");
}
