#include "compute/input.h"

#include "access/rights.h"
#include "refine/stream.h"

int input_find(const struct snapshot *snapshot, uint64_t party, const char *name,
               struct input *input, struct error *err)
{
    *input = (struct input){snapshot_find(snapshot, &stream_kind, name)};
    if (input->stream && rights_may_see(party, input->stream))
        return 0;
    return error_set(err, ERROR_INVALID,
                     "input: its owner has no stream \"%.100s\": declare it, or send it a reading",
                     name);
}

struct input_shape input_shape(const struct input *input, struct lake *lake)
{
    const struct document *stream = input->stream;
    const struct stream_spec *spec = stream->spec;
    struct lake_snapshot table = {0};
    bool has_table = lake_snapshot_from(lake, stream->name, stream->id, UINT64_MAX, &table);
    struct input_shape shape = {has_table ? schema_retain(table.schema) : stream_spec_schema(spec),
                                spec->infers_fields};
    lake_snapshot_free(&table);
    return shape;
}
