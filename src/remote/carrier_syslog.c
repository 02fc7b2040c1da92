/* Audit entries as RFC 5424 messages: one in each datagram (RFC 5426), or over TCP with their
 * lengths before them (RFC 6587, 3.4.1). */
#include "base/memory.h"
#include "base/quantity.h"
#include "base/socket.h"
#include "base/timestamp.h"
#include "remote/carrier.h"

#include <ctype.h>
#include <errno.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SCHEME_LENGTH (sizeof "tcp://" - 1)
#define FACILITY_AUDIT 13
#define SEVERITY_WARNING 4
#define SEVERITY_INFORMATIONAL 6
/* Between datagrams, for nothing else would keep a backlog from swamping the receiver. */
#define DATAGRAM_PAUSE (MILLISECOND / 5)

struct syslog {
    struct carrier carrier;
    bool is_stream;
    char host_name[256];
    int socket;       /* or -1 */
    int64_t deadline; /* of this send */
};

int carrier_check_syslog(const char *url, struct error *err)
{
    int64_t port = 0;
    bool has_scheme =
        strncmp(url, "tcp://", SCHEME_LENGTH) == 0 || strncmp(url, "udp://", SCHEME_LENGTH) == 0;
    if (!has_scheme || socket_check_address(url + SCHEME_LENGTH, err) < 0 ||
        strpbrk(url + SCHEME_LENGTH, "/@ ") ||
        quantity_parse_count(strrchr(url, ':') + 1, &port, err) < 0 || port == 0)
        return error_set(err, ERROR_INVALID, "it must be tcp://HOST:PORT or udp://HOST:PORT");
    return 0;
}

static void hang_up(struct syslog *syslog)
{
    if (syslog->socket >= 0)
        close(syslog->socket);
    syslog->socket = -1;
}

static int check_time(const struct syslog *syslog, struct error *err)
{
    if (clock_steady() < syslog->deadline && clock_steady() < syslog->carrier.deadline)
        return 0;
    return error_set(err, ERROR_IO, "it did not answer in time");
}

static int wait_for(const struct syslog *syslog, short events, struct error *err)
{
    struct pollfd watched = {.fd = syslog->socket, .events = events};
    while (poll(&watched, 1, CARRIER_GLANCE / MILLISECOND) <= 0)
        if (check_time(syslog, err) < 0)
            return -1;
    return 0;
}

/* A receiver says nothing, so anything but silence is the end or an error. */
static int check_open(const struct syslog *syslog, struct error *err)
{
    char ignored[512];
    ssize_t count = recv(syslog->socket, ignored, sizeof ignored, 0);
    if (count == 0 && syslog->is_stream)
        return error_set(err, ERROR_IO, "it closed the connection");
    return count >= 0 || socket_would_block(count) ? 0
                                                   : error_system(err, errno, "cannot reach it");
}

static int connect_to(struct syslog *syslog, const struct addrinfo *address, struct error *err)
{
    syslog->socket =
        socket(address->ai_family, address->ai_socktype | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (syslog->socket < 0 || (connect(syslog->socket, address->ai_addr, address->ai_addrlen) < 0 &&
                               errno != EINPROGRESS))
        return error_system(err, errno, "cannot connect");
    if (syslog->is_stream)
        socket_disable_delay(syslog->socket);
    return wait_for(syslog, POLLOUT, err) < 0 ? -1 : check_open(syslog, err);
}

static int call(struct syslog *syslog, struct error *err)
{
    const char *address = syslog->carrier.destination + SCHEME_LENGTH;
    const char *colon = strrchr(address, ':');
    bool is_bracketed = address[0] == '[' && colon[-1] == ']';
    char *host = slice_copy(slice_between(address + is_bracketed, colon - is_bracketed));
    struct addrinfo hints = {.ai_socktype = syslog->is_stream ? SOCK_STREAM : SOCK_DGRAM,
                             .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, colon + 1, &hints, &found);
    free(host);
    if (status != 0)
        return error_set(err, ERROR_IO, "cannot find the host: %s", gai_strerror(status));
    int result = -1;
    for (const struct addrinfo *each = found; each && result < 0; each = each->ai_next) {
        hang_up(syslog);
        result = connect_to(syslog, each, err);
    }
    freeaddrinfo(found);
    return result;
}

static int send_bytes(const struct syslog *syslog, struct slice bytes, struct error *err)
{
    while (bytes.length > 0) {
        ssize_t count = send(syslog->socket, bytes.data, bytes.length, MSG_NOSIGNAL);
        if (count >= 0)
            bytes = slice_after(bytes, (size_t)count);
        else if (!socket_would_block(count))
            return error_system(err, errno, "cannot send");
        else if (wait_for(syslog, POLLOUT, err) < 0)
            return -1;
    }
    return 0;
}

/* Users' text is only in the JSON, which has no control characters. */
static int send_row(const struct syslog *syslog, const struct audit_row *row, struct error *err)
{
    char time[TIMESTAMP_SIZE];
    timestamp_format(row->time, time);
    int severity = strcmp(row->outcome, "ok") == 0 ? SEVERITY_INFORMATIONAL : SEVERITY_WARNING;
    struct buffer message = {0};
    struct buffer frame = {0};
    buffer_printf(&message, "<%d>1 %s %s weir - audit - ", FACILITY_AUDIT * 8 + severity, time,
                  syslog->host_name);
    carrier_write_row(&message, row);
    if (syslog->is_stream)
        buffer_printf(&frame, "%zu ", message.length);
    else
        clock_sleep(DATAGRAM_PAUSE);
    buffer_append_slice(&frame, buffer_slice(&message));
    int result = send_bytes(syslog, buffer_slice(&frame), err);
    buffer_free(&message);
    buffer_free(&frame);
    return result;
}

/* Until the other machine has acknowledged every byte, which is all that plain syslog can know. */
static int wait_until_taken(const struct syslog *syslog, struct error *err)
{
    for (int unsent = 0;; clock_sleep(MILLISECOND)) {
        if (check_open(syslog, err) < 0)
            return -1;
        if (ioctl(syslog->socket, SIOCOUTQ, &unsent) < 0 || unsent == 0)
            return 0;
        if (check_time(syslog, err) < 0)
            return -1;
    }
}

static int send_rows(struct carrier *carrier, const struct audit_rows *rows, struct error *err)
{
    struct syslog *syslog = CONTAINER_OF(carrier, struct syslog, carrier);
    syslog->deadline = clock_steady() + CARRIER_TIMEOUT;
    int result = syslog->socket < 0 ? call(syslog, err) : check_open(syslog, err);
    for (size_t i = 0; result == 0 && i < rows->count; i++)
        result = send_row(syslog, &rows->rows[i], err);
    if (result == 0)
        result = wait_until_taken(syslog, err);
    if (result < 0)
        hang_up(syslog);
    return result;
}

/* A receiver that closes with bytes unread resets the connection instead. */
static bool finish(struct carrier *carrier)
{
    struct syslog *syslog = CONTAINER_OF(carrier, struct syslog, carrier);
    struct error err;
    syslog->deadline = NEVER;
    if (syslog->socket < 0 || check_open(syslog, &err) < 0)
        return false;
    return !syslog->is_stream ||
           (shutdown(syslog->socket, SHUT_WR) == 0 && wait_for(syslog, POLLIN, &err) == 0 &&
            recv(syslog->socket, &(char){0}, 1, 0) == 0);
}

static void free_syslog(struct carrier *carrier)
{
    struct syslog *syslog = CONTAINER_OF(carrier, struct syslog, carrier);
    hang_up(syslog);
    free(carrier->destination);
    free(syslog);
}

struct carrier *carrier_for_syslog(const char *url)
{
    static const struct carrier_operations operations = {send_rows, finish, free_syslog};
    struct syslog *syslog = memory_new(1, sizeof *syslog);
    syslog->carrier = (struct carrier){&operations, AUDIT_SYSLOG, memory_copy_text(url), NEVER};
    syslog->is_stream = url[0] == 't';
    syslog->socket = -1;
    char *name = syslog->host_name;
    if (gethostname(name, sizeof syslog->host_name - 1) < 0 || !*name)
        *name = '-';
    for (; *name; name++)
        *name = isgraph((unsigned char)*name) ? *name : '-';
    return &syslog->carrier;
}
