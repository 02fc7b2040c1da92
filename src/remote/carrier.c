#include "remote/carrier.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <inttypes.h>

static void write_text(struct buffer *out, const char *key, const char *text)
{
    buffer_printf(out, ",\"%s\":", key);
    if (*text)
        text_append_json_string(out, slice_of(text));
    else
        buffer_append_text(out, "null");
}

/* A flood or a loss would otherwise look like one event. */
static void write_count(struct buffer *out, const struct audit_row *row)
{
    if (strcmp(row->outcome, "ok") == 0)
        return;
    json_t *detail = json_loads(row->detail, 0, NULL);
    json_int_t count = json_integer_value(json_object_get(detail, "count"));
    if (count > 0)
        buffer_printf(out, ",\"count\":%lld", count);
    json_decref(detail);
}

void carrier_write_row(struct buffer *out, const struct audit_row *row)
{
    buffer_printf(out, "{\"entry\":%" PRIu64 ",\"hash\":\"%s\",\"ts\":", row->number,
                  audit_hex(&row->hash).text);
    timestamp_append_json(out, row->time);
    write_text(out, "party", row->who);
    write_text(out, "from", row->address);
    write_text(out, "action", row->action);
    write_text(out, "resource", row->resource);
    write_text(out, "outcome", row->outcome);
    write_count(out, row);
    buffer_printf(out, ",\"party_id\":%" PRIu64 ",\"owner_id\":%" PRIu64, row->party, row->owner);
    write_text(out, "seal", audit_hex(&row->seal).text);
    write_text(out, "previous", audit_hex(&row->previous).text);
    buffer_append_byte(out, '}');
}
