/* What each end of a link says of itself on connecting. docs/link-protocol.md has the text. */
#pragma once

#include "base/error.h"
#include "network/passage.h"

#include <jansson.h>

#define HUB_NAME_MAX 63
#define HUB_ID_SIZE 17
/* Of a link, in each direction. */
#define LINK_FILTERS_MAX 64

/* A hub, as others know it. */
struct identity {
    uint64_t id; /* tells copies of one data directory apart, if they have other names */
    char name[HUB_NAME_MAX + 1];
    uint64_t directory; /* lasts as long as that does, and is not in a hello */
};

struct hello {
    bool is_broker; /* it stands for one that is no Weir, and the rest is empty */
    struct identity hub;
    /* Only the hub that has the link gives these. */
    char link[HUB_NAME_MAX + 1];
    bool takes_personal;
    struct passages sends; /* only their images are told; once read, each filter is its image */
};

void hello_write(const struct hello *hello, struct buffer *out);
/* Free `sends` whatever the result. */
int hello_read(struct slice text, struct hello *hello, struct error *err);

int hello_check_name(struct slice name, struct error *err);

/* An id, a hub's or a watch's, as 16 hexadecimal digits. Reading gives zero for anything else. */
json_t *hello_write_id(uint64_t id);
uint64_t hello_read_id(const json_t *text);
