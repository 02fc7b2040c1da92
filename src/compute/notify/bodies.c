#include "compute/notify/bodies.h"

#include "base/memory.h"
#include "compute/source.h"
#include "reading/render.h"

#include <inttypes.h>

#define HELD_BYTES_MAX (64 * KIB)

void bodies_clear(struct bodies *bodies)
{
    queue_free(&bodies->packed);
    bodies->end = bodies->position;
}

static void pack(struct bodies *bodies, const char *rule, const struct schema *schema,
                 const struct input_row *row, struct buffer *json)
{
    json->length = 0;
    render_reading(json, schema, row->batch, row->row);
    json->length--;
    buffer_printf(json, ",\"" BODY_RULE_KEY "\":\"%s\",\"" BODY_ID_KEY "\":%" PRIu64 "}", rule,
                  row->after.position);
    buffer_append_varint(&bodies->packed.bytes, row->after.position);
    buffer_append_sized(&bodies->packed.bytes, buffer_slice(json));
}

/* Returns how many it took. A record's rows stay together, for no position lies between them. */
static size_t pack_some(struct bodies *bodies, const char *rule, const struct input_rows *rows)
{
    struct buffer json = {0};
    size_t count = 0;
    for (; count < rows->count; count++) {
        if (queue_length(&bodies->packed) >= HELD_BYTES_MAX && rows->each[count].after.rank == 1)
            break;
        pack(bodies, rule, rows->schemas[0], &rows->each[count], &json);
    }
    buffer_free(&json);
    return count;
}

static void update_position(struct bodies *bodies)
{
    struct body first;
    bodies->position = bodies_first(bodies, &first) ? first.id : bodies->end;
}

int bodies_read(struct bodies *bodies, struct catalog *catalog, struct lake *lake,
                const struct document *rule, log_position end, struct error *err)
{
    struct source *source = source_open(&(struct source_options){
        catalog, lake, rule->owner, &rule->name, 1, .from = {bodies->position, 0}});
    struct input_rows rows;
    int result = source_peek(source, end, &rows, err);
    if (result == 0) {
        size_t count = pack_some(bodies, rule->name, &rows);
        if (count == rows.count && count > 0)
            source_take(source, count);
        bodies->end =
            count < rows.count ? rows.each[count].after.position : source_place(source).position;
        update_position(bodies);
    }
    source_close(source);
    return result;
}

/* Returns how many bytes it takes. */
static size_t unpack_first(const struct bodies *bodies, struct body *body)
{
    struct reader reader = {.rest = queue_front(&bodies->packed)};
    body->id = reader_varint(&reader);
    body->json = reader_sized(&reader);
    return queue_length(&bodies->packed) - reader.rest.length;
}

bool bodies_first(const struct bodies *bodies, struct body *body)
{
    return unpack_first(bodies, body) > 0;
}

void bodies_drop_first(struct bodies *bodies)
{
    queue_take(&bodies->packed, unpack_first(bodies, &(struct body){0}));
    update_position(bodies);
    if (queue_length(&bodies->packed) == 0)
        bodies_clear(bodies);
}
