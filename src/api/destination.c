#include "api/destination.h"

#include "access/rights.h"
#include "refine/stream.h"

struct destination {
    const struct request *request;
    const char *name;
};

static struct document *find(const struct destination *destination)
{
    struct snapshot *snapshot = catalog_snapshot(destination->request->hub->catalog);
    const struct document *found = snapshot_find(snapshot, &stream_kind, destination->name);
    struct document *stream = found ? document_retain(found) : NULL;
    snapshot_release(snapshot);
    return stream;
}

static int create_if_absent(void *context, struct error *err)
{
    const struct destination *destination = context;
    const struct request *request = destination->request;
    struct document *stream = find(destination);
    int result = 0;
    if (!stream) {
        json_t *body = json_object();
        stream = document_new(&stream_kind, destination->name, request->caller, body, err);
        if (stream)
            stream->automatic = true;
        result = stream ? catalog_put(request->hub->catalog, stream, err) : -1;
        json_decref(body);
    }
    document_release(stream);
    return result;
}

struct document *destination_open(const struct request *request, const char *name,
                                  struct error *err)
{
    struct destination destination = {request, name};
    struct refinery_change change = {.make = create_if_absent, .context = &destination};
    struct document *stream = find(&destination);
    if (!stream && refinery_change(request->hub->refinery, &change, err) < 0)
        return NULL;
    stream = stream ? stream : find(&destination);
    if (stream && rights_may_see(request->caller, stream))
        return stream;
    document_release(stream);
    error_format(err, ERROR_CONFLICT, "the name \"%s\" is taken by another party", name);
    return NULL;
}
