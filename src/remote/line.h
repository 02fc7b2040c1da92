/* An outgoing TCP or TLS connection that does not block. libcurl only carries its bytes, and so
 * brings TLS that trusts as Weir's HTTP does. One thread. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

struct line;

struct line_options {
    const char *address; /* HOST:PORT */
    bool has_tls;
    /* The rest of the texts may be NULL. Either of these is trusted in place of the system's. */
    const char *authorities_path, *authorities;
    const char *certificate, *key; /* PEM, as is `authorities` */
    int64_t patience;
    int interrupter; /* once it is readable, the attempt is given up */
};

/* Blocks. The error does not name the address. */
struct line *line_open(const struct line_options *options, struct error *err);
/* Takes NULL. */
void line_close(struct line *line);
int line_socket(const struct line *line);

/* Both return how many bytes have moved, 0 if none can now, or -1 once the connection is over. */

/* TLS may hold bytes that the socket no longer shows, so wait for that only after a 0. */
ssize_t line_receive(struct line *line, struct buffer *input);
/* After a 0, TLS must be offered the same bytes at the same address. */
ssize_t line_send(struct line *line, struct slice bytes);
