#include "base/socket.h"

#include "base/memory.h"
#include "base/quantity.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

int socket_check_address(const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port = 0;
    if (!colon || colon == address || quantity_parse_count(colon + 1, &port, err) < 0 ||
        port > UINT16_MAX)
        return error_set(err, ERROR_INVALID, "\"%s\" is not HOST:PORT, such as 127.0.0.1:1883",
                         address);
    return 0;
}

static struct addrinfo *resolve(const char *address, struct error *err)
{
    if (socket_check_address(address, err) < 0)
        return NULL;
    const char *colon = strrchr(address, ':');
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    char *host = slice_copy(slice_between(address + bracketed, colon - bracketed));
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, colon + 1, &hints, &found);
    if (status != 0)
        error_format(err, ERROR_INVALID, "cannot find the host \"%s\": %s", host,
                     gai_strerror(status));
    free(host);
    return status == 0 ? found : NULL;
}

/* For a name such as localhost, which has both, most clients try IPv4. */
static const struct addrinfo *preferred(const struct addrinfo *found)
{
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        if (each->ai_family == AF_INET)
            return each;
    return found;
}

static int give_up(int socket, const char *what, const char *address, struct error *err)
{
    int number = errno;
    if (socket >= 0)
        close(socket);
    error_format_system(err, number, "cannot %s %s", what, address);
    if (number == EADDRINUSE)
        err->code = ERROR_CONFLICT;
    return -1;
}

int socket_listen(const char *address, struct error *err)
{
    struct addrinfo *found = resolve(address, err);
    if (!found)
        return -1;
    const struct addrinfo *chosen = preferred(found);
    int fd = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, chosen->ai_addr, chosen->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        fd = give_up(fd, "listen on", address, err);
    freeaddrinfo(found);
    return fd;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static int connect_to(const struct addrinfo *chosen, const char *address, struct error *err)
{
    if (!is_loopback(chosen->ai_addr))
        return error_set(err, ERROR_INVALID, "%s is not a loopback address", address);
    int fd = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, chosen->ai_addr, chosen->ai_addrlen) < 0)
        return give_up(fd, "connect to", address, err);
    socket_disable_delay(fd);
    return fd;
}

int socket_connect_loopback(const char *address, struct error *err)
{
    struct addrinfo *found = resolve(address, err);
    if (!found)
        return -1;
    int fd = connect_to(preferred(found), address, err);
    freeaddrinfo(found);
    return fd;
}

void socket_format_address(const struct sockaddr_storage *address, char text[SOCKET_ADDRESS_SIZE])
{
    char host[INET6_ADDRSTRLEN] = "";
    char port[8] = "";
    getnameinfo((const struct sockaddr *)address, sizeof *address, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, SOCKET_ADDRESS_SIZE, address->ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host,
             port);
}

void socket_local_address(int socket, char text[SOCKET_ADDRESS_SIZE])
{
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {0};
    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    if (address.any.ss_family == AF_INET && address.v4.sin_addr.s_addr == htonl(INADDR_ANY))
        address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (address.any.ss_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address.v6.sin6_addr))
        address.v6.sin6_addr = in6addr_loopback;
    socket_format_address(&address.any, text);
}

void socket_disable_delay(int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

bool socket_would_block(ssize_t count)
{
    return count < 0 && (errno == EAGAIN || errno == EINTR);
}

size_t socket_send_some(int socket, struct slice bytes)
{
    ssize_t count = send(socket, bytes.data, bytes.length, MSG_NOSIGNAL);
    if (count >= 0)
        return (size_t)count;
    return socket_would_block(count) ? 0 : bytes.length;
}

bool socket_send_all(int socket, struct slice bytes)
{
    while (bytes.length > 0) {
        ssize_t count = TEMP_FAILURE_RETRY(send(socket, bytes.data, bytes.length, MSG_NOSIGNAL));
        if (count < 0)
            return false;
        bytes = slice_after(bytes, (size_t)count);
    }
    return true;
}
