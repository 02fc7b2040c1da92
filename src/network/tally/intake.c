#include "network/tally/intake.h"

#include "base/memory.h"

static void parcel_clear(struct parcel *parcel)
{
    schema_release(parcel->schema);
    batch_free(&parcel->readings);
    *parcel = (struct parcel){0};
}

struct chute *intake_join(struct intake *intake, uint64_t stream)
{
    pthread_mutex_lock(&intake->lock);
    struct chute *chute = map_find(&intake->chutes, MAP_KEY(stream));
    if (!chute)
        chute = map_add(&intake->chutes, MAP_KEY(stream), sizeof *chute);
    chute->users++;
    intake->chute_count = map_count(&intake->chutes);
    pthread_mutex_unlock(&intake->lock);
    return chute;
}

void intake_leave(struct intake *intake, struct chute *chute)
{
    if (!chute || --chute->users > 0)
        return;
    pthread_mutex_lock(&intake->lock);
    parcel_clear(&chute->filling);
    parcel_clear(&chute->taken);
    map_remove(&intake->chutes, chute);
    intake->chute_count = map_count(&intake->chutes);
    pthread_mutex_unlock(&intake->lock);
}

static void fill(struct intake *intake, struct parcel *parcel, const struct stream_readings *stream)
{
    size_t bytes = batch_weight(stream->batch);
    if (parcel->schema != stream->schema) {
        parcel_clear(parcel);
        parcel->schema = schema_retain(stream->schema);
    }
    parcel->has_lost |= intake->bytes + bytes > INTAKE_BYTES_MAX;
    if (parcel->has_lost)
        return;
    batch_append(&parcel->readings, stream->batch);
    intake->bytes += bytes;
}

void intake_hear(struct intake *intake, const struct stream_readings *streams, size_t count)
{
    if (intake->chute_count == 0)
        return;
    pthread_mutex_lock(&intake->lock);
    for (size_t i = 0; i < count; i++) {
        struct chute *chute = map_find(&intake->chutes, MAP_KEY(streams[i].stream->id));
        if (chute)
            fill(intake, &chute->filling, &streams[i]);
    }
    pthread_mutex_unlock(&intake->lock);
}

void intake_take(struct intake *intake)
{
    for (struct chute *chute = map_first(&intake->chutes); chute; chute = map_next(chute))
        parcel_clear(&chute->taken);
    pthread_mutex_lock(&intake->lock);
    for (struct chute *chute = map_first(&intake->chutes); chute; chute = map_next(chute)) {
        chute->taken = chute->filling;
        chute->filling = (struct parcel){0};
    }
    intake->bytes = 0;
    pthread_mutex_unlock(&intake->lock);
}
