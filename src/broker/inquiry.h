/* Requests to the hub over MQTT: a PUBLISH on a service's topic, answered on its response topic. */
#pragma once

#include "base/buffer.h"
#include "base/socket.h"

struct inquiry;

/* A table of services ends with a zeroed one. */
struct service {
    const char *topic;
    /* Fills in the outcome. It runs off the broker's thread, and may block. */
    void (*serve)(void *context, struct inquiry *inquiry);
    /* NULL unless it also takes announcements, which any credential may make. The broker serves
     * those itself, and this only words the outcome. `failure` is NULL if there is none. */
    void (*answer_announcement)(struct inquiry *inquiry, const char *topic,
                                const struct error *failure);
};

struct inquiry {
    const struct service *service;
    uint64_t party; /* whose client asks, with a credential that is not narrowed */
    char address[SOCKET_ADDRESS_SIZE];
    struct buffer payload;
    struct buffer response_topic; /* empty if no answer is wanted */

    /* The outcome. */
    enum error_code failure; /* or zero */
    const char *media_type;  /* static */
    struct buffer answer;
    struct buffer advertised; /* the name of a stream that the client publishes; or empty */

    /* The broker's alone. */
    struct buffer properties; /* of the answer */
    struct client *client;    /* NULL once it has gone */
    bool is_served;
    struct inquiry *prev, *next;
};
