/* The event-loop thread: it owns the MQTT connections and the broker, and never waits for the
 * disk. Any thread may call these. */
#pragma once

#include "broker/acceptor.h"
#include "broker/broker.h"
#include "catalog/catalog.h"
#include "log/log.h"
#include "refine/refinery.h"

struct listener;

/* What can change while it runs. It takes its own reference to the certificates. */
struct listener_settings {
    struct broker_settings broker;
    struct certificates *certificates; /* NULL if no socket has TLS */
};

struct listener_options {
    struct acceptor_options acceptor;
    struct listener_settings settings;
    struct log *log;
    struct catalog *catalog;
};

struct listener *listener_start(const struct listener_options *options, struct error *err);
/* Acknowledges what has been received, once it is synced, and closes every connection. Blocks. */
void listener_stop(struct listener *listener);

/* They hold for every connection and packet that comes after the call. */
void listener_configure(struct listener *listener, struct listener_settings settings);

struct broker_status listener_status(struct listener *listener);

/* Hands stored readings to the subscribers of $weir/stream/…, if there are any. Blocks while the
 * loop is behind. One thread at a time; the listener is `opaque` so that this can be a tap. */
void listener_offer_readings(void *opaque, const struct stream_readings *streams, size_t count);
