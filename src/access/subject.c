#include "access/subject.h"

#include "access/party.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "catalog/keys.h"

#define DEVICE_MAX 1024

static const struct key subject_keys[] = {
    {"owner", KEY_TEXT, false}, {"devices", KEY_LIST, false}, {0}};

static const struct key tenancy_keys[] = {
    {"stream", KEY_TEXT, true},
    {"device", KEY_TEXT, true},
    {"from", KEY_TEXT, false},
    {"until", KEY_TEXT, false},
    {0},
};

static void free_subject(void *spec)
{
    struct subject_spec *subject = spec;
    for (size_t i = 0; i < subject->count; i++) {
        free(subject->tenancies[i].stream);
        free(subject->tenancies[i].device);
    }
    free(subject->tenancies);
    free(subject);
}

static int parse_tenancy(struct tenancy *tenancy, json_t *given, struct error *err)
{
    *tenancy = (struct tenancy){.from = INT64_MIN, .until = NEVER};
    if (keys_check(given, tenancy_keys, err) < 0)
        return -1;
    tenancy->stream = memory_copy_text(keys_get_text(given, "stream"));
    tenancy->device = memory_copy_text(keys_get_text(given, "device"));
    if (!*tenancy->device || strlen(tenancy->device) > DEVICE_MAX)
        return error_set(err, ERROR_INVALID, "\"device\" must have from 1 to %d bytes", DEVICE_MAX);
    if (document_check_name(tenancy->stream, err) < 0)
        return error_prefix(err, "stream");
    if (keys_get_time(given, "from", &tenancy->from, err) < 0 ||
        keys_get_time(given, "until", &tenancy->until, err) < 0)
        return -1;
    if (tenancy->from >= tenancy->until)
        return error_set(err, ERROR_INVALID, "\"until\" must be after \"from\"");
    return 0;
}

static int parse_tenancies(struct subject_spec *subject, const json_t *devices, struct error *err)
{
    if (json_array_size(devices) > SUBJECT_TENANCIES_MAX)
        return error_set(err, ERROR_INVALID, "a subject has at most %d devices",
                         SUBJECT_TENANCIES_MAX);
    subject->tenancies = memory_new(json_array_size(devices), sizeof *subject->tenancies);
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (parse_tenancy(&subject->tenancies[subject->count++], json_array_get(devices, i), err) <
            0)
            return error_prefix(err, "devices: item %zu", i + 1);
    return 0;
}

static void *parse_subject(json_t *body, struct error *err)
{
    struct subject_spec *subject = memory_new(1, sizeof *subject);
    if (parse_tenancies(subject, keys_get(body, "devices"), err) == 0)
        return subject;
    free_subject(subject);
    return NULL;
}

static int check_counts(const struct shelf *shelf, struct error *err)
{
    struct map counts = {0}; /* by owner */
    bool is_over = false;
    for (size_t i = 0; !is_over && i < shelf->count; i++) {
        struct slice owner = MAP_KEY(shelf->documents[i]->owner);
        size_t *count = map_find(&counts, owner);
        count = count ? count : map_add(&counts, owner, sizeof *count);
        is_over = ++*count > SUBJECTS_PER_PARTY_MAX;
    }
    map_clear(&counts);
    if (!is_over)
        return 0;
    return error_set(err, ERROR_TOO_LARGE, "a party has at most %d subjects",
                     SUBJECTS_PER_PARTY_MAX);
}

struct claim {
    const struct document *subject;
    const struct tenancy *tenancy;
};

static int compare_devices(const struct claim *a, const struct claim *b)
{
    int order = strcmp(a->tenancy->device, b->tenancy->device);
    order = order != 0 ? order : strcmp(a->tenancy->stream, b->tenancy->stream);
    return order != 0 ? order : COMPARE(a->subject->owner, b->subject->owner);
}

static int compare_claims(const void *first, const void *second)
{
    const struct claim *a = first;
    const struct claim *b = second;
    int order = compare_devices(a, b);
    return order != 0 ? order : COMPARE(a->tenancy->from, b->tenancy->from);
}

static int refuse_overlap(const struct claim *earlier, const struct claim *later, struct error *err)
{
    char from[TIMESTAMP_SIZE] = "the start";
    if (later->tenancy->from != INT64_MIN)
        timestamp_format(later->tenancy->from, from);
    if (earlier->subject == later->subject)
        return error_set(err, ERROR_CONFLICT,
                         "\"%s\" would have the device \"%.100s\" of \"%s\" twice from %s: make "
                         "that one period",
                         later->subject->name, later->tenancy->device, later->tenancy->stream,
                         from);
    return error_set(err, ERROR_CONFLICT,
                     "\"%s\" and \"%s\" would both have the device \"%.100s\" of \"%s\" from %s: "
                     "first end one's tenancy with \"until\", and start the other's with \"from\"",
                     earlier->subject->name, later->subject->name, later->tenancy->device,
                     later->tenancy->stream, from);
}

/* Otherwise one person's consent, download or erasure would reach another's readings. */
static int check_overlaps(const struct shelf *shelf, struct error *err)
{
    struct claim *claims = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (size_t i = 0; i < shelf->count; i++) {
        const struct subject_spec *spec = subject_spec(shelf->documents[i]);
        for (size_t j = 0; j < spec->count; j++)
            ARRAY_PUSH(claims, count, capacity,
                       ((struct claim){shelf->documents[i], &spec->tenancies[j]}));
    }
    if (count > 1)
        qsort(claims, count, sizeof *claims, compare_claims);
    int result = 0;
    for (size_t i = 1; result == 0 && i < count; i++)
        if (claims[i].tenancy->from < claims[i - 1].tenancy->until &&
            compare_devices(&claims[i - 1], &claims[i]) == 0)
            result = refuse_overlap(&claims[i - 1], &claims[i], err);
    free(claims);
    return result;
}

/* A change is judged once and as a whole, so that it can load many, or hand a device over. */
static int check_all(struct change *change, const struct snapshot *before, struct error *err)
{
    if (!snapshot_differs(before, change_snapshot(change), &subject_kind))
        return 0;
    const struct shelf *shelf = snapshot_shelf(change_snapshot(change), &subject_kind);
    return check_counts(shelf, err) < 0 ? -1 : check_overlaps(shelf, err);
}

const struct kind subject_kind = {
    .name = "subject",
    .plural = "subjects",
    .owned = true,
    .keys = subject_keys,
    .parse = parse_subject,
    .free = free_subject,
    .admit = party_check_owner,
    .follow = check_all,
};

int subject_check_stored(const struct snapshot *snapshot, const struct document *subject,
                         struct error *err)
{
    const struct document *stored = snapshot_find(snapshot, &subject_kind, subject->name);
    if (stored && stored->id == subject->id)
        return 0;
    return error_set(err, ERROR_NOT_FOUND, "the subject \"%s\" has been deleted", subject->name);
}

json_t *tenancy_describe(const struct tenancy *tenancy)
{
    return json_pack("{ssssso*so*}", "stream", tenancy->stream, "device", tenancy->device, "from",
                     tenancy->from == INT64_MIN ? NULL : keys_from_time(tenancy->from), "until",
                     tenancy->until == NEVER ? NULL : keys_from_time(tenancy->until));
}
