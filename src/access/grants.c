#include "access/grants.h"

#include "base/memory.h"

#include <xxhash.h>

struct grants_entry {
    uint32_t name, name_length; /* in the draft's names */
    struct grant grant;
};

/* Each ends where the next begins, so there is one more than there are devices. */
struct device {
    uint32_t name, first_grant;
};

/* The packed form is this, and then the grants, the devices, the slots and the names. */
struct heading {
    uint64_t identity;
    uint32_t grant_count, device_count, slot_count, names_length;
};

struct grants {
    atomic_int references;
    struct buffer packed;
    const struct heading *heading;
    const struct grant *grants;
    const struct device *devices;
    const uint32_t *slots; /* a hash table of devices' numbers plus one */
    const char *names;
};

void grants_draft_add(struct grants_draft *draft, struct slice device, struct grant grant)
{
    struct grants_entry entry = {(uint32_t)draft->names.length, (uint32_t)device.length, grant};
    buffer_append_slice(&draft->names, device);
    ARRAY_PUSH(draft->entries, draft->count, draft->capacity, entry);
}

static struct slice name_in(const struct grants_draft *draft, const struct grants_entry *entry)
{
    return (struct slice){buffer_slice(&draft->names).data + entry->name, entry->name_length};
}

static int compare_entries(const void *first, const void *second, void *draft)
{
    const struct grants_entry *a = first;
    const struct grants_entry *b = second;
    int order = slice_compare(name_in(draft, a), name_in(draft, b));
    return order != 0 ? order : COMPARE(a->grant.from, b->grant.from);
}

/* The parts of the packed form, while they grow. */
struct parts {
    struct grant *grants;
    size_t grant_count;
    struct device *devices;
    size_t device_count;
    struct buffer names;
};

static void continue_device(struct parts *parts, struct grant grant)
{
    struct grant *last = &parts->grants[parts->grant_count - 1];
    grant.from = MAX(grant.from, last->until);
    if (grant.from >= grant.until)
        return;
    if (grant.from == last->until && grant.agreed == last->agreed)
        last->until = grant.until;
    else
        parts->grants[parts->grant_count++] = grant;
}

static struct parts gather(const struct grants_draft *draft)
{
    struct parts parts = {.grants = memory_new(draft->count, sizeof *parts.grants),
                          .devices = memory_new(draft->count + 1, sizeof *parts.devices)};
    for (size_t i = 0; i < draft->count; i++) {
        const struct grants_entry *entry = &draft->entries[i];
        if (i > 0 && slice_equal(name_in(draft, entry), name_in(draft, entry - 1))) {
            continue_device(&parts, entry->grant);
            continue;
        }
        parts.devices[parts.device_count++] =
            (struct device){(uint32_t)parts.names.length, (uint32_t)parts.grant_count};
        parts.grants[parts.grant_count++] = entry->grant;
        buffer_append_slice(&parts.names, name_in(draft, entry));
    }
    parts.devices[parts.device_count] =
        (struct device){(uint32_t)parts.names.length, (uint32_t)parts.grant_count};
    return parts;
}

static size_t first_slot(struct slice name, size_t slot_count)
{
    return XXH3_64bits(name.data, name.length) & (slot_count - 1);
}

static void append_slots(struct buffer *out, const struct parts *parts, size_t slot_count)
{
    uint32_t *slots = memory_new(slot_count, sizeof *slots);
    for (uint32_t i = 0; i < parts->device_count; i++) {
        const struct device *device = &parts->devices[i];
        struct slice name = {buffer_slice(&parts->names).data + device->name,
                             device[1].name - device->name};
        size_t slot = first_slot(name, slot_count);
        while (slots[slot])
            slot = (slot + 1) & (slot_count - 1);
        slots[slot] = i + 1;
    }
    buffer_append(out, slots, slot_count * sizeof *slots);
    free(slots);
}

static struct buffer pack(const struct parts *parts)
{
    struct heading heading = {0, (uint32_t)parts->grant_count, (uint32_t)parts->device_count, 2,
                              (uint32_t)parts->names.length};
    while (heading.slot_count < 2 * parts->device_count)
        heading.slot_count *= 2;
    struct buffer packed = {0};
    buffer_append(&packed, &heading, sizeof heading);
    buffer_append(&packed, parts->grants, parts->grant_count * sizeof *parts->grants);
    buffer_append(&packed, parts->devices, (parts->device_count + 1) * sizeof *parts->devices);
    append_slots(&packed, parts, heading.slot_count);
    buffer_append_slice(&packed, buffer_slice(&parts->names));
    heading.identity = XXH3_64bits(packed.data, packed.length);
    memcpy(packed.data, &heading, sizeof heading);
    return packed;
}

static struct grants *adopt(struct buffer packed)
{
    struct grants *grants = memory_new(1, sizeof *grants);
    grants->references = 1;
    grants->packed = packed;
    grants->heading = (const void *)packed.data;
    grants->grants = (const void *)(grants->heading + 1);
    grants->devices = (const void *)(grants->grants + grants->heading->grant_count);
    grants->slots = (const void *)(grants->devices + grants->heading->device_count + 1);
    grants->names = (const void *)(grants->slots + grants->heading->slot_count);
    return grants;
}

struct grants *grants_make(struct grants_draft *draft)
{
    if (draft->count > 1)
        qsort_r(draft->entries, draft->count, sizeof *draft->entries, compare_entries, draft);
    struct parts parts = gather(draft);
    struct grants *grants = adopt(pack(&parts));
    free(parts.grants);
    free(parts.devices);
    buffer_free(&parts.names);
    free(draft->entries);
    buffer_free(&draft->names);
    *draft = (struct grants_draft){0};
    return grants;
}

struct grants *grants_retain(const struct grants *grants)
{
    struct grants *shared = (struct grants *)grants;
    references_add(&shared->references);
    return shared;
}

void grants_release(struct grants *grants)
{
    if (!grants || !references_drop(&grants->references))
        return;
    buffer_free(&grants->packed);
    free(grants);
}

size_t grants_device_count(const struct grants *grants)
{
    return grants->heading->device_count;
}

struct slice grants_device_name(const struct grants *grants, size_t index)
{
    const struct device *device = &grants->devices[index];
    return (struct slice){grants->names + device->name, device[1].name - device->name};
}

struct grant_list grants_device_list(const struct grants *grants, size_t index)
{
    const struct device *device = &grants->devices[index];
    return (struct grant_list){grants->grants + device->first_grant,
                               device[1].first_grant - device->first_grant};
}

struct grant_list grants_find(const struct grants *grants, struct slice device)
{
    size_t slot_count = grants->heading->slot_count;
    for (size_t slot = first_slot(device, slot_count); grants->slots[slot];
         slot = (slot + 1) & (slot_count - 1))
        if (slice_equal(grants_device_name(grants, grants->slots[slot] - 1), device))
            return grants_device_list(grants, grants->slots[slot] - 1);
    return (struct grant_list){0};
}

uint64_t grants_identity(const struct grants *grants)
{
    return grants->heading->identity;
}

static bool list_covers(struct grant_list wide, struct grant narrow)
{
    for (int64_t time = narrow.from; time < narrow.until;) {
        const struct grant *grant = grant_at(wide, time);
        if (!grant || (narrow.agreed & ~grant->agreed))
            return false;
        time = grant->until;
    }
    return true;
}

bool grants_cover(const struct grants *wide, const struct grants *narrow)
{
    for (size_t i = 0; i < grants_device_count(narrow); i++) {
        struct grant_list allowed = grants_find(wide, grants_device_name(narrow, i));
        struct grant_list needed = grants_device_list(narrow, i);
        for (size_t j = 0; j < needed.count; j++)
            if (!list_covers(allowed, needed.each[j]))
                return false;
    }
    return true;
}

struct slice grants_pack(const struct grants *grants)
{
    return buffer_slice(&grants->packed);
}

struct grants *grants_unpack(struct slice packed)
{
    char *copy = memcpy(memory_new(packed.length, 1), packed.data, packed.length);
    return adopt((struct buffer){copy, packed.length, packed.length});
}
