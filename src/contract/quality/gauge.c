/* A gauge's devices and meters. */
#include "contract/quality/gauge.h"

#include "base/memory.h"

#include <xxhash.h>

struct dial *gauge_dial(const struct gauge_device *device, const struct meter *meter)
{
    const struct dials *dials = &device->dials[meter->kind];
    for (size_t i = 0; i < dials->count; i++)
        if (dials->each[i].meter == meter)
            return &dials->each[i];
    return NULL;
}

static struct dial *fit_dial(struct gauge_device *device, struct meter *meter)
{
    struct dial *dial = gauge_dial(device, meter);
    if (dial)
        return dial;
    struct dials *dials = &device->dials[meter->kind];
    if (dials->count == dials->capacity) {
        /* Most devices need one or two, and there may be many devices. */
        dials->capacity += dials->capacity / 2 + 1;
        dials->each = memory_resize(dials->each, dials->capacity, sizeof *dial);
    }
    dial = memset(&dials->each[dials->count++], 0, sizeof *dial);
    dial->meter = meter;
    return dial;
}

static void drop_dial_if_unused(struct gauge_device *device, const struct meter *meter)
{
    struct dial *dial = gauge_dial(device, meter);
    if (!dial || dial->users > 0 || meter->users_of_all_devices > 0)
        return;
    struct dials *dials = &device->dials[meter->kind];
    dial_free(dial);
    *dial = dials->each[--dials->count];
}

void gauge_add_slot(struct gauge *gauge, struct gauge_device *device)
{
    device->slot = gauge->device_count;
    ARRAY_PUSH(gauge->devices, gauge->device_count, gauge->device_capacity, device);
    if (gauge_has_purpose(gauge)) {
        gauge->stints = memory_grow(gauge->stints, &gauge->stint_capacity, gauge->device_count,
                                    sizeof *gauge->stints);
        gauge->stints[device->slot] = (struct gauge_stint){.first = device->slot};
    }
    for (struct meter *meter = map_first(&gauge->meters); meter; meter = map_next(meter))
        if (meter->users_of_all_devices > 0)
            fit_dial(device, meter);
    gauge->is_saved = false;
}

struct gauge_device *gauge_device(struct gauge *gauge, struct slice name)
{
    struct gauge_device *device = map_find(&gauge->by_name, name);
    if (!device)
        gauge_add_slot(gauge, device = map_add(&gauge->by_name, name, sizeof *device));
    return device;
}

struct slice gauge_slot_name(const struct gauge *gauge, size_t slot)
{
    return map_key(gauge->devices[gauge->stints ? gauge->stints[slot].first : slot]);
}

void gauge_wipe(struct gauge *gauge, size_t slot)
{
    struct gauge_device *device = gauge->devices[slot];
    gauge->heard -= device->messages > 0 && slot != GAUGE_SLOT_OF_OTHERS;
    device->messages = 0;
    device->age = device->currency = (struct sum){0};
    for (enum meter_kind kind = 0; kind < METER_KINDS; kind++)
        for (size_t i = 0; i < device->dials[kind].count; i++)
            if (kind < METER_ROWS || device->dials[kind].each[i].meter->is_metric)
                dial_clear(&device->dials[kind].each[i]);
    if (gauge->stints)
        gauge->stints[slot].stint.closed_at = MIN(gauge->stints[slot].stint.closed_at, gauge->time);
    gauge->is_saved = false;
}

void gauge_open(struct gauge *gauge, uint64_t id)
{
    gauge->id = gauge->stream = id;
    gauge->takes = 1;
    /* No device has an empty name. */
    gauge_device(gauge, SLICE(""));
}

void gauge_close(struct gauge *gauge)
{
    for (size_t slot = 0; slot < gauge->device_count; slot++)
        for (enum meter_kind kind = 0; kind < METER_KINDS; kind++)
            free(gauge->devices[slot]->dials[kind].each);
    map_clear(&gauge->by_name);
    map_clear(&gauge->namesakes);
    free(gauge->devices);
    free(gauge->stints);
    grants_release(gauge->grants);
    grants_release(gauge->tenancies);
    gauge_names_release(gauge->names);
    document_release(gauge->document);
    schema_release(gauge->schema);
    eras_free(&gauge->eras);
    judge_close(&gauge->strictest);
    buffer_free(&gauge->suspects);
    size_cache_free(&gauge->specimen.sizes);
}

static struct gauge_names *list_names(const struct gauge *gauge)
{
    size_t count = gauge->device_count;
    struct gauge_names *names = memory_new(1, sizeof *names + count * sizeof *names->each);
    names->references = 1;
    names->count = count;
    for (size_t slot = 0; slot < count; slot++)
        buffer_append_sized(&names->text, gauge_slot_name(gauge, slot));
    struct reader reader = {.rest = buffer_slice(&names->text)};
    for (size_t slot = 0; slot < count; slot++)
        names->each[slot] = reader_sized(&reader);
    return names;
}

struct gauge_names *gauge_names(struct gauge *gauge)
{
    if (!gauge->names || gauge->names->count != gauge->device_count) {
        gauge_names_release(gauge->names);
        gauge->names = list_names(gauge);
    }
    references_add(&gauge->names->references);
    return gauge->names;
}

void gauge_names_release(struct gauge_names *names)
{
    if (!names || !references_drop(&names->references))
        return;
    buffer_free(&names->text);
    free(names);
}

static struct meter *find_meter(struct gauge *gauge, const struct meter_order *order)
{
    struct buffer description = {0};
    meter_describe(&description, order);
    XXH128_hash_t key = XXH3_128bits(description.data, description.length);
    buffer_free(&description);
    struct meter *meter = map_find(&gauge->meters, MAP_KEY(key));
    if (!meter) {
        meter = map_add(&gauge->meters, MAP_KEY(key), sizeof *meter);
        meter_open(meter, order);
        gauge->is_bound = false;
    }
    return meter;
}

struct meter *gauge_join(struct gauge *gauge, const struct meter_order *order)
{
    const struct view *view = order->subject.view;
    struct meter *meter = find_meter(gauge, order);
    meter->users++;
    gauge->is_saved = false;
    if (meter->kind == METER_POOL)
        fit_dial(gauge->devices[0], meter)->users++;
    else if (gauge_has_slots_for(gauge, view))
        for (const void *named = map_first(&view->devices); named; named = map_next(named))
            fit_dial(gauge_device(gauge, map_key(named)), meter)->users++;
    else if (meter->users_of_all_devices++ == 0)
        for (size_t slot = 0; slot < gauge->device_count; slot++)
            fit_dial(gauge->devices[slot], meter);
    return meter;
}

void gauge_leave(struct gauge *gauge, struct meter *meter, const struct view *view)
{
    if (meter->kind == METER_POOL) {
        gauge_dial(gauge->devices[0], meter)->users--;
        drop_dial_if_unused(gauge->devices[0], meter);
    } else if (gauge_has_slots_for(gauge, view)) {
        for (const void *named = map_first(&view->devices); named; named = map_next(named)) {
            struct gauge_device *device = gauge_device(gauge, map_key(named));
            gauge_dial(device, meter)->users--;
            drop_dial_if_unused(device, meter);
        }
    } else if (--meter->users_of_all_devices == 0) {
        for (size_t slot = 0; slot < gauge->device_count; slot++)
            drop_dial_if_unused(gauge->devices[slot], meter);
    }
    gauge->is_saved = false;
    if (--meter->users > 0)
        return;
    meter_close(meter);
    map_remove(&gauge->meters, meter);
    gauge->is_bound = false;
}

void gauge_add_view(struct gauge *gauge, const struct view *view)
{
    eras_add(&gauge->eras, view);
    gauge->coarse_views += view->resolution != TIER_RAW;
}

void gauge_remove_view(struct gauge *gauge, const struct view *view)
{
    eras_remove(&gauge->eras, view);
    gauge->coarse_views -= view->resolution != TIER_RAW;
}
