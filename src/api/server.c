#include "api/server.h"

#include "api/alerting.h"
#include "api/caller.h"
#include "api/gate.h"
#include "api/https.h"
#include "api/objects.h"
#include "api/problem.h"
#include "api/routes.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <netinet/in.h>

#define IDLE_SECONDS 60U
#define STRANGER_IDLE_SECONDS 5U /* until a connection has shown a token */
/* Large replies that their callers have not read yet may add up to this. */
#define LARGE_REPLY_BYTES MIB
#define UNREAD_BYTES_MAX (2 * QUERY_RESULT_MAX)
#define HEADER_BYTES (256 * KIB)
/* A refused body is still read, or the sender would get a reset instead of the reason. */
#define DISCARDED_BYTES_MAX (256 * MIB)
#define CONTENT_BLOCK_BYTES (128 * KIB)

struct server {
    struct hub *hub;
    struct MHD_Daemon *plain, *tls; /* or NULL */
    struct alerting *alerting;
    atomic_size_t unread_bytes;
};

/* A request while its body arrives. */
struct exchange {
    struct request request;
    const struct api_route *route;
    struct buffer allowed;
    size_t received;
    size_t unstreamed;   /* of those, the bytes that no intake took */
    size_t unread_bytes; /* its part of the server's */
    bool is_refused;
    struct error error;
};

static unsigned status_of(const struct exchange *exchange)
{
    if (!exchange->route && exchange->allowed.length > 0)
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    unsigned own = exchange->request.problem_status;
    return own ? own : problem_status(exchange->error.code);
}

/* Clients of InfluxDB 2 show `code` and `message`; those of InfluxDB 1, `error`. */
static void add_influx_members(struct request *request, const struct error *error)
{
    static const char *const codes[] = {
        [ERROR_INVALID] = "invalid",        [ERROR_UNAUTHENTICATED] = "unauthorized",
        [ERROR_FORBIDDEN] = "forbidden",    [ERROR_NOT_FOUND] = "not found",
        [ERROR_CONFLICT] = "conflict",      [ERROR_TOO_LARGE] = "request too large",
        [ERROR_BUSY] = "too many requests", [ERROR_FULL] = "unavailable",
        [ERROR_IO] = "unavailable",         [ERROR_UNSUPPORTED] = "unsupported media type",
    };
    buffer_printf(&request->reply, ",\"code\":\"%s\",\"message\":", codes[error->code]);
    text_append_json_string(&request->reply, slice_of(error->message));
    buffer_append_text(&request->reply, ",\"error\":");
    text_append_json_string(&request->reply, slice_of(error->message));
}

static void write_problem(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    request->status = status_of(exchange);
    request->media_type = MEDIA_PROBLEM;
    buffer_free(&request->reply);
    object_content_free(request->content);
    request->content = NULL;
    if (!request->problem_status)
        json_object_clear(request->headers);
    problem_begin(&request->reply, request->status, exchange->error.message);
    if (request->speaks_influx)
        add_influx_members(request, &exchange->error);
    buffer_append_text(&request->reply, "}\n");
}

/* A failure cuts the reply short of its Content-Length, which is how the caller can tell. */
static ssize_t read_content(void *context, uint64_t position, char *out, size_t room)
{
    struct request *request = context;
    struct slice bytes;
    struct error err;
    if (object_read_reply(request, position, &bytes, &err) < 0) {
        report(REPORT_WARNING, "a read from the bucket \"%s\" is cut short: %s", request->name,
               err.message);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    memcpy(out, bytes.data, MIN(room, bytes.length));
    return (ssize_t)MIN(room, bytes.length);
}

static struct MHD_Response *make_response(struct request *request)
{
    uint64_t length = request->content_end - request->content_start;
    if (request->content && length > 0)
        return MHD_create_response_from_callback(length, CONTENT_BLOCK_BYTES, read_content, request,
                                                 NULL);
    struct MHD_Response *response = MHD_create_response_from_buffer(
        request->reply.length, request->reply.data, MHD_RESPMEM_MUST_FREE);
    if (response)
        request->reply = (struct buffer){0};
    return response;
}

static enum MHD_Result send_reply(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    if (exchange->is_refused)
        write_problem(exchange);
    request_drop_intake(request);
    struct MHD_Response *response = make_response(request);
    if (!response)
        return MHD_NO;
    const char *name = NULL;
    json_t *text = NULL;
    /* libmicrohttpd refuses an empty value, and HTTP takes a blank for one. */
    json_object_foreach(request->headers, name, text)
        MHD_add_response_header(response, name,
                                json_string_length(text) ? json_string_value(text) : " ");
    MHD_add_response_header(response, "Content-Type", request->media_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    if (request->speaks_influx)
        MHD_add_response_header(response, "X-Influxdb-Version", "weir-" WEIR_VERSION);
    if (request->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (request->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", buffer_text(&exchange->allowed));
    enum MHD_Result result = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return result;
}

static int authorise(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    if (caller_authorise(request, exchange->route->audience, &exchange->error) < 0) {
        /* These words are the hub's own, and quote nothing that the caller sent. */
        request->reason = exchange->error.message;
        return -1;
    }
    if (exchange->route->audience != AUDIENCE_ANYONE)
        MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT, IDLE_SECONDS);
    return 0;
}

static void find_address(struct request *request)
{
    const struct sockaddr *peer =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    struct sockaddr_storage address = {0};
    memcpy(&address, peer,
           peer->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in));
    socket_format_address(&address, request->address);
}

/* At once, for the sender may hang up before the reply. */
static void refuse_early(struct exchange *exchange)
{
    exchange->is_refused = true;
    request_drop_intake(&exchange->request);
    if (exchange->route)
        gate_leave(&exchange->request, -1, &exchange->error);
}

static bool is_streamed(const struct exchange *exchange)
{
    return exchange->route && exchange->route->body_max == BODY_STREAMED;
}

static int open_intake(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    return gate_enter(request, &exchange->error) < 0
               ? -1
               : exchange->route->handle(request, &exchange->error);
}

/* Whether the sender of a refused body waits to be asked for it, or has more than would be read. */
static bool is_answered_at_once(const struct exchange *exchange)
{
    const struct request *request = &exchange->request;
    return exchange->is_refused && is_streamed(exchange) &&
           (slice_is_any_case(slice_of(request_header(request, "Expect")), "100-continue") ||
            strtoull(request_header(request, "Content-Length"), NULL, 10) > DISCARDED_BYTES_MAX);
}

/* Judges the headers, so that nothing is kept for a stranger. */
static struct exchange *begin(struct server *server, struct MHD_Connection *connection,
                              const char *method, const char *path)
{
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    exchange->request = (struct request){.hub = server->hub,
                                         .connection = connection,
                                         .status = STATUS_OK,
                                         .media_type = MEDIA_JSON};
    find_address(&exchange->request);
    exchange->route = routes_find(&exchange->request, method, path, &exchange->allowed);
    if (!exchange->route)
        error_format(&exchange->error, ERROR_NOT_FOUND,
                     "there is no route %.20s %.200s; /v1/openapi.json lists those that there are",
                     method, path);
    else
        exchange->request.speaks_influx =
            exchange->route->handle == influx_write || exchange->route->handle == influx_ping;
    if (!exchange->route || authorise(exchange) < 0 ||
        (is_streamed(exchange) && open_intake(exchange) < 0))
        refuse_early(exchange);
    return exchange;
}

static void take_body(struct exchange *exchange, struct slice part)
{
    exchange->received += part.length;
    struct request_intake *intake = exchange->request.intake;
    if (intake) {
        if (intake->take(intake, part, &exchange->error) < 0)
            refuse_early(exchange);
        return;
    }
    exchange->unstreamed += part.length;
    if (exchange->is_refused || exchange->route->body_max == 0)
        return;
    if (exchange->received <= exchange->route->body_max) {
        buffer_append_slice(&exchange->request.body, part);
        return;
    }
    error_format(&exchange->error, ERROR_TOO_LARGE, "the body is larger than this route's %zu KB",
                 exchange->route->body_max / KIB);
    refuse_early(exchange);
}

static int admit_reply(struct server *server, struct exchange *exchange)
{
    size_t length = exchange->request.reply.length;
    if (length < LARGE_REPLY_BYTES)
        return 0;
    if (atomic_fetch_add(&server->unread_bytes, length) + length <= UNREAD_BYTES_MAX) {
        exchange->unread_bytes = length;
        return 0;
    }
    server->unread_bytes -= length;
    return error_set(&exchange->error, ERROR_BUSY,
                     "too many large replies wait to be read: try again");
}

static int handle(struct request *request, struct error *err)
{
    struct request_intake *intake = request->intake;
    return intake ? intake->finish(intake, request, err) : request->route->handle(request, err);
}

static int serve(struct server *server, struct exchange *exchange)
{
    struct request *request = &exchange->request;
    struct error *err = &exchange->error;
    /* A body can take long enough to arrive for its token to be revoked. */
    bool has_failed = ((exchange->received > 0 || request->intake) && authorise(exchange) < 0) ||
                      gate_enter(request, err) < 0 || handle(request, err) < 0 ||
                      admit_reply(server, exchange) < 0;
    return gate_leave(request, has_failed ? -1 : 0, err);
}

/* A NUL would cut a path or parameter short, so it becomes a byte that no name or text has. */
static size_t unescape(void *unused, struct MHD_Connection *connection, char *text)
{
    (void)unused;
    (void)connection;
    size_t length = MHD_http_unescape(text);
    for (char *at = text; (at = memchr(at, '\0', length - (size_t)(at - text)));)
        *at = '\xff';
    return length;
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *length, void **state)
{
    (void)version;
    struct exchange *exchange = *state;
    if (!exchange) {
        *state = begin(server, connection, method, path);
        return is_answered_at_once(*state) ? send_reply(*state) : MHD_YES;
    }
    if (*length > 0) {
        take_body(exchange, (struct slice){data, *length});
        *length = 0;
        return exchange->unstreamed > DISCARDED_BYTES_MAX ? MHD_NO : MHD_YES;
    }
    exchange->is_refused = exchange->is_refused || serve(server, exchange) < 0;
    return send_reply(exchange);
}

static void on_end(void *server, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode why)
{
    (void)connection;
    (void)why;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    if (exchange->request.intake) {
        error_format(&exchange->error, ERROR_INVALID, "the body was cut short");
        refuse_early(exchange);
    }
    ((struct server *)server)->unread_bytes -= exchange->unread_bytes;
    request_free(&exchange->request);
    buffer_free(&exchange->allowed);
    free(exchange);
}

static struct MHD_Daemon *start_daemon(struct server *server, int socket, bool has_tls,
                                       struct error *err)
{
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (has_tls ? MHD_USE_TLS : 0);
    int own = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    struct MHD_Daemon *daemon = NULL;
    /* Without TLS, the options end before those that are for it. */
    if (own >= 0)
        daemon = MHD_start_daemon(
            flags, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, own,
            MHD_OPTION_NOTIFY_COMPLETED, on_end, server, MHD_OPTION_CONNECTION_LIMIT,
            (unsigned)SERVER_CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, STRANGER_IDLE_SECONDS,
            MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
            HEADER_BYTES, has_tls ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, HTTPS_PRIORITIES,
            MHD_OPTION_HTTPS_CERT_CALLBACK2, https_retrieve, MHD_OPTION_END);
    if (!daemon)
        error_format_system(err, errno, "cannot start the HTTP%s server", has_tls ? "S" : "");
    return daemon;
}

static int start_daemons(struct server *server, const struct server_options *options,
                         struct error *err)
{
    if (options->plain_socket >= 0 &&
        !(server->plain = start_daemon(server, options->plain_socket, false, err)))
        return -1;
    if (options->tls_socket >= 0 &&
        (https_show(options->certificates, err) < 0 ||
         !(server->tls = start_daemon(server, options->tls_socket, true, err))))
        return -1;
    return 0;
}

struct server *server_start(struct hub *hub, const struct server_options *options,
                            struct error *err)
{
    struct server *server = memory_new(1, sizeof *server);
    server->hub = hub;
    server->alerting = alerting_start(hub);
    if (start_daemons(server, options, err) == 0)
        return server;
    server_stop(server);
    return NULL;
}

int server_set_certificates(struct server *server, struct certificates *certificates,
                            struct error *err)
{
    return server->tls ? https_show(certificates, err) : 0;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    if (server->plain)
        MHD_stop_daemon(server->plain);
    if (server->tls)
        MHD_stop_daemon(server->tls);
    alerting_stop(server->alerting);
    https_forget();
    free(server);
}
