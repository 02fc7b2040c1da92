/* Audit entries as a JSON array in each post. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/url.h"
#include "remote/carrier.h"
#include "remote/poster.h"

struct webhook {
    struct carrier carrier;
    char *url;
    struct poster *poster;
    bool is_posting;
    struct error failure; /* of the last post; its code is zero after a success */
};

static void note_reply(void *context, const struct error *err)
{
    struct webhook *webhook = context;
    webhook->is_posting = false;
    webhook->failure = err ? *err : (struct error){0};
}

static int post_rows(struct carrier *carrier, const struct audit_rows *rows, struct error *err)
{
    struct webhook *webhook = CONTAINER_OF(carrier, struct webhook, carrier);
    if (rows->count == 0)
        return 0;
    struct buffer body = {0};
    for (size_t i = 0; i < rows->count; i++) {
        buffer_append_byte(&body, i == 0 ? '[' : ',');
        carrier_write_row(&body, &rows->rows[i]);
    }
    buffer_append_byte(&body, ']');
    webhook->is_posting = true;
    poster_post(webhook->poster, webhook->url, buffer_slice(&body), webhook);
    buffer_free(&body);
    while (webhook->is_posting && clock_steady() < carrier->deadline)
        poster_run(webhook->poster, clock_steady() + CARRIER_GLANCE);
    if (webhook->is_posting)
        return error_set(err, ERROR_IO, "it did not answer in time");
    *err = webhook->failure;
    return err->code ? -1 : 0;
}

static void free_webhook(struct carrier *carrier)
{
    struct webhook *webhook = CONTAINER_OF(carrier, struct webhook, carrier);
    poster_free(webhook->poster);
    free(carrier->destination);
    free(webhook->url);
    free(webhook);
}

struct carrier *carrier_for_webhook(const char *url)
{
    static const struct carrier_operations operations = {.send = post_rows, .free = free_webhook};
    struct webhook *webhook = memory_new(1, sizeof *webhook);
    webhook->carrier = (struct carrier){&operations, AUDIT_WEBHOOK, url_origin(url), NEVER};
    webhook->url = memory_copy_text(url);
    webhook->poster = poster_new(CARRIER_TIMEOUT, note_reply);
    return &webhook->carrier;
}
