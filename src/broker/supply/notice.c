#include "broker/supply/notice.h"

#include "reading/render.h"

void notice_free(struct notice *notice)
{
    buffer_free(&notice->topic);
    buffer_free(&notice->payload);
}

void notice_address(struct notice *notice, const struct stream_readings *readings, size_t row)
{
    const struct batch *batch = readings->batch;
    notice->topic.length = 0;
    render_stream_topic(&notice->topic, readings->stream->name,
                        batch_text(batch, READING_DEVICE, row));
    notice->record = (struct log_record){
        .type = LOG_NOTICE,
        .qos = 1,
        .party = readings->stream->owner,
        .time = batch_cell(batch, READING_RECEIVED, row).integer,
        .topic = buffer_slice(&notice->topic),
        .position = reading_position(batch, row),
    };
}

void notice_pack(struct notice *notice, const struct stream_readings *readings, size_t row,
                 struct buffer *out)
{
    notice->payload.length = 0;
    render_reading(&notice->payload, readings->schema, readings->batch, row);
    notice->record.payload = buffer_slice(&notice->payload);
    log_record_pack(&notice->record, out);
}
