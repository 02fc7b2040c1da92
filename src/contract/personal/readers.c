#include "contract/personal/readers.h"

#include "access/consent.h"
#include "base/clock.h"
#include "base/memory.h"
#include "contract/contract.h"
#include "contract/personal/askers.h"

struct reader_tally {
    json_t *item;
    int64_t count, first, last;
    int64_t listeners; /* subscriptions that have begun and not ended */
    int64_t listening_since;
    const struct document *consent; /* on which those rest, if `needs_consent` */
    bool needs_consent;
};

struct inquest {
    const struct snapshot *snapshot;
    const struct document *subject;
    struct footprint footprint;
    struct map tallies; /* by party, resource and purpose */
};

/* NULL if the resource is not of that kind. */
static const char *name_in(const struct audit_entry *entry, const struct kind *kind)
{
    size_t length = strlen(kind->name);
    bool is_of_kind = entry->resource && strncmp(entry->resource, kind->name, length) == 0 &&
                      entry->resource[length] == '/';
    return is_of_kind ? entry->resource + length + 1 : NULL;
}

/* Of a contract's past revisions, and of one that is gone, only the streams are known. */
static bool contract_reaches(const struct inquest *inquest, const char *name,
                             const struct audit_entry *entry)
{
    const struct document *found = snapshot_find(inquest->snapshot, &contract_kind, name);
    const struct contract_revision *agreed =
        found ? ((const struct contract *)found->spec)->agreed : NULL;
    if (agreed && entry->time >= agreed->agreed_at)
        return askers_reach(agreed, &inquest->footprint);
    for (size_t i = 0; i < inquest->footprint.count; i++)
        if (keys_list_has(keys_get(entry->detail, "streams"),
                          inquest->footprint.parts[i].stream->name))
            return true;
    return false;
}

static bool reaches(const struct inquest *inquest, const struct audit_entry *entry)
{
    const char *contract = name_in(entry, &contract_kind);
    const char *subject = name_in(entry, &subject_kind);
    const char *stream = name_in(entry, &stream_kind);
    if (contract)
        return contract_reaches(inquest, contract, entry);
    for (size_t i = 0; stream && i < inquest->footprint.count; i++)
        if (strcmp(inquest->footprint.parts[i].stream->name, stream) == 0)
            return true;
    return subject && strcmp(subject, inquest->subject->name) == 0;
}

static struct reader_tally *tally_of(struct inquest *inquest, const struct audit_entry *entry)
{
    const char *contract = name_in(entry, &contract_kind);
    const char *purpose = contract ? keys_get_text(entry->detail, "purpose") : NULL;
    char *key = memory_printf("%s %s %s", entry->who, entry->resource, purpose ? purpose : "");
    struct reader_tally *tally = map_find(&inquest->tallies, slice_of(key));
    if (!tally) {
        tally = map_add(&inquest->tallies, slice_of(key), sizeof *tally);
        *tally = (struct reader_tally){
            json_pack("{ssss*ss*ss*s[]}", "party", entry->who, "stream",
                      name_in(entry, &stream_kind), "contract", contract, "purpose", purpose,
                      "actions"),
            .first = NEVER,
            .consent =
                purpose ? consent_find(inquest->snapshot, inquest->subject->name, purpose) : NULL,
            .needs_consent = purpose != NULL,
        };
    }
    free(key);
    return tally;
}

/* Counts an access that lasted from one time to another, as far as consent let it see anything. */
static void count(struct reader_tally *tally, const char *action, struct consent_span access)
{
    const struct consent *consent = tally->consent ? tally->consent->spec : NULL;
    const struct consent_span *spans = consent ? consent->spans : &(struct consent_span){0, NEVER};
    size_t span_count = consent ? consent->span_count : !tally->needs_consent;
    bool has_seen = false;
    for (size_t i = 0; i < span_count; i++) {
        if (access.from > spans[i].until || access.until < spans[i].from)
            continue;
        has_seen = true;
        tally->first = MIN(tally->first, MAX(access.from, spans[i].from));
        tally->last = MAX(tally->last, MIN(access.until, spans[i].until));
    }
    json_t *actions = keys_get(tally->item, "actions");
    tally->count += has_seen;
    if (has_seen && !keys_list_has(actions, action))
        json_array_append_new(actions, json_string(action));
}

static bool is_reading(const char *action)
{
    static const char *const actions[] = {"query",   "export",    "download",
                                          "preview", "subscribe", "unsubscribe"};
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (strcmp(action, actions[i]) == 0)
            return true;
    return false;
}

static void end_listening(struct reader_tally *tally, int64_t time)
{
    if (tally->listeners == 0 || tally->listening_since > time)
        return;
    tally->listeners = 0;
    count(tally, "subscribe", (struct consent_span){tally->listening_since, time});
}

/* Its entry is of when it was applied. It may have read ever since, while any contract lasted. */
static void count_computation(const struct inquest *inquest, struct reader_tally *tally,
                              const struct audit_entry *entry)
{
    const char *name = name_in(entry, &contract_kind);
    const struct document *found =
        name ? snapshot_find(inquest->snapshot, &contract_kind, name) : NULL;
    const struct contract *contract = found ? found->spec : NULL;
    int64_t until = MIN(clock_now(), contract && contract->agreed ? contract->ends : NEVER);
    if (entry->outcome == AUDIT_OK)
        count(tally, "compute", (struct consent_span){entry->time, MAX(until, entry->time)});
}

static void visit(void *context, const struct audit_entry *entry)
{
    struct inquest *inquest = context;
    /* A crash ends subscriptions without an entry. */
    if (strcmp(entry->action, AUDIT_HUB_START) == 0)
        for (struct reader_tally *each = map_first(&inquest->tallies); each; each = map_next(each))
            end_listening(each, entry->time);
    /* The words of a failure can quote a value. */
    if (!entry->party || !entry->who || entry->outcome == AUDIT_REFUSED ||
        !is_reading(entry->action) || !reaches(inquest, entry))
        return;
    struct reader_tally *tally = tally_of(inquest, entry);
    if (keys_get(entry->detail, "computation")) {
        count_computation(inquest, tally, entry);
    } else if (strcmp(entry->action, "subscribe") == 0) {
        if (tally->listeners++ == 0)
            tally->listening_since = entry->time;
    } else if (strcmp(entry->action, "unsubscribe") != 0) {
        count(tally, entry->action, (struct consent_span){entry->time, entry->time});
    } else if (tally->listeners == 0 || --tally->listeners == 0) {
        count(tally, "subscribe", (struct consent_span){tally->listening_since, entry->time});
    }
}

static int compare_tallies(const void *first, const void *second)
{
    return slice_compare(map_key(*(void *const *)first), map_key(*(void *const *)second));
}

static json_t *list_tallies(struct map *tallies, int64_t now)
{
    struct reader_tally **sorted =
        memory_new(map_count(tallies) + 1, sizeof(struct reader_tally *));
    size_t total = 0;
    for (struct reader_tally *each = map_first(tallies); each; each = map_next(each))
        sorted[total++] = each;
    qsort(sorted, total, sizeof(struct reader_tally *), compare_tallies);
    json_t *items = json_array();
    for (size_t i = 0; i < total; i++) {
        struct reader_tally *tally = sorted[i];
        end_listening(tally, MAX(now, tally->listening_since));
        if (tally->count > 0) {
            json_object_update_new(tally->item,
                                   json_pack("{sIsoso}", "count", (json_int_t)tally->count, "first",
                                             keys_from_time(tally->first), "last",
                                             keys_from_time(tally->last)));
            json_array_append(items, tally->item);
        }
        json_decref(tally->item);
    }
    free(sorted);
    map_clear(tallies);
    return items;
}

/* Whether no earlier part has its owner. */
static bool is_first_of_owner(const struct footprint *footprint, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (footprint->parts[i].stream->owner == footprint->parts[index].stream->owner)
            return false;
    return true;
}

json_t *readers_list(struct audit *audit, const struct snapshot *snapshot,
                     const struct document *subject, struct error *err)
{
    struct inquest inquest = {snapshot, subject,
                              .footprint = footprint_of_subject(snapshot, subject)};
    int result = 0;
    for (size_t i = 0; result == 0 && i < inquest.footprint.count; i++) {
        struct audit_search search = {.owner = inquest.footprint.parts[i].stream->owner,
                                      .with_ownerless = true};
        if (is_first_of_owner(&inquest.footprint, i))
            result = audit_each(audit, &search, visit, &inquest, err);
    }
    json_t *items = list_tallies(&inquest.tallies, clock_now());
    footprint_free(&inquest.footprint);
    if (result == 0)
        return items;
    json_decref(items);
    return NULL;
}
