#include "broker/supply/press.h"

#include "base/memory.h"
#include "broker/fetch.h"
#include "broker/stamp.h"
#include "reading/render.h"

struct alias {
    char name[VIEW_PSEUDONYM_SIZE];
    const struct sequence_entry *entry;
};

static const struct view *view_of(const struct document *share)
{
    return ((const struct share *)share->spec)->view;
}

static int compare_shares(const void *first, const void *second)
{
    const struct document *a = *(struct document *const *)first;
    const struct document *b = *(struct document *const *)second;
    if (view_of(a)->stream != view_of(b)->stream)
        return COMPARE(view_of(a)->stream, view_of(b)->stream);
    if (view_of(a)->likeness != view_of(b)->likeness)
        return COMPARE(view_of(a)->likeness, view_of(b)->likeness);
    if (view_of(a)->identity != view_of(b)->identity)
        return COMPARE(view_of(a)->identity, view_of(b)->identity);
    return COMPARE(a->id, b->id);
}

static void close_edition(struct edition *edition)
{
    lens_close(&edition->lens);
    schema_release(edition->table);
    batch_free(&edition->shown);
}

void press_free(struct press *press)
{
    for (size_t i = 0; i < press->count; i++)
        close_edition(&press->editions[i]);
    free(press->editions);
    map_clear(&press->streams);
    share_list_free(&press->shares);
    buffer_free(&press->label);
    buffer_free(&press->topic);
    buffer_free(&press->payload);
    free(press->aliases);
    *press = (struct press){.renderings = press->renderings, .sieve = press->sieve};
}

/* They must come in the order of compare_shares. */
static void add_share(struct press *press, struct document *const *share)
{
    const struct view *view = view_of(*share);
    struct edition *edition = &press->editions[press->count];
    bool is_first = !press_find(press, view->stream);
    if (!is_first && edition[-1].view->identity == view->identity) {
        edition[-1].share_count++;
        return;
    }
    *edition = (struct edition){.view = view, .shares = share, .share_count = 1};
    press->count++;
    if (!is_first)
        edition[-1].next = edition;
    else
        *(struct edition **)map_add(&press->streams, MAP_KEY(view->stream),
                                    sizeof(struct edition *)) = edition;
}

void press_set_shares(struct press *press, const struct share_list *shares)
{
    struct share_list sorted = {0};
    for (size_t i = 0; i < shares->count; i++)
        share_list_add(&sorted, shares->shares[i]);
    if (sorted.count > 1)
        qsort(sorted.shares, sorted.count, sizeof(struct document *), compare_shares);
    bool is_same = sorted.count == press->shares.count;
    for (size_t i = 0; is_same && i < sorted.count; i++)
        is_same = sorted.shares[i] == press->shares.shares[i];
    if (is_same) {
        share_list_free(&sorted);
        return;
    }
    press_free(press);
    press->shares = sorted;
    press->editions = memory_new(sorted.count, sizeof *press->editions);
    for (size_t i = 0; i < sorted.count; i++)
        add_share(press, &sorted.shares[i]);
}

struct edition *press_find(const struct press *press, uint64_t stream)
{
    struct edition **first = map_find(&press->streams, MAP_KEY(stream));
    return first ? *first : NULL;
}

void press_open(struct edition *first, const struct schema *table)
{
    for (struct edition *each = first; each && each->table != table; each = each->next) {
        close_edition(each);
        each->table = schema_retain(table);
        lens_open(&each->lens, each->view, table);
    }
}

static struct log_record address(struct press *press, const struct document *document,
                                 const struct proof *proof)
{
    const struct share *share = document->spec;
    press->label.length = press->topic.length = 0;
    buffer_append(&press->label, document->name, strlen(document->name) + 1);
    if (share->view->resolution == TIER_RAW)
        stamp_write(&press->label, share->view, proof->device,
                    batch_cell(proof->batch, READING_TS, proof->row).integer);
    readership_write_prefix(&press->topic, share);
    render_device_levels(&press->topic, batch_text(proof->batch, READING_DEVICE, proof->row));
    return (struct log_record){
        .type = LOG_NOTICE,
        .qos = 1,
        .party = share->consumer,
        .time = proof->time,
        .client = buffer_slice(&press->label),
        .topic = buffer_slice(&press->topic),
        .stream = share->view->identity,
        .reference = share->view->resolution == TIER_RAW ? FETCH_READINGS : FETCH_BUCKETS,
        .position = proof->position,
    };
}

static void render(struct press *press, const struct proof *proof)
{
    if (proof->layout)
        render_columns(&press->payload, proof->schema, proof->layout->shown,
                       proof->layout->shown_count, proof->batch, proof->row);
    else
        render_reading(&press->payload, proof->schema, proof->batch, proof->row);
    atomic_fetch_add_explicit(press->renderings, 1, memory_order_relaxed);
}

/* The payload is either empty, or already that of the proof. */
static void print_copies(struct press *press, const struct edition *edition,
                         const struct proof *proof, struct buffer *out)
{
    for (size_t i = 0; i < edition->share_count; i++) {
        struct log_record message = address(press, edition->shares[i], proof);
        if (press->sieve && !log_sieve_passes(press->sieve, &message))
            continue;
        if (press->payload.length == 0)
            render(press, proof);
        message.payload = buffer_slice(&press->payload);
        log_record_pack(&message, out);
    }
}

void press_print(struct press *press, const struct edition *edition, const struct proof *proof,
                 struct buffer *out)
{
    press->payload.length = 0;
    print_copies(press, edition, proof, out);
}

static struct proof project(struct press *press, struct edition *edition,
                            const struct sequence_entry *entry)
{
    batch_clear(&edition->shown);
    lens_project_row(&edition->lens, entry->batch, entry->row, &edition->shown);
    press->payload.length = 0;
    return (struct proof){edition->view->schema, &edition->shown, .position = entry->position,
                          .time = batch_cell(entry->batch, READING_RECEIVED, entry->row).integer,
                          .device = batch_text(entry->batch, READING_DEVICE, entry->row)};
}

static void print_named(struct press *press, struct edition *first,
                        const struct sequence_entry *entry, struct buffer *out)
{
    const struct view *model = NULL; /* the first of those alike that admits it */
    struct proof proof = {0};
    for (struct edition *each = first; each; each = each->next) {
        if (each->view->key || !lens_admits(&each->lens, entry->batch, entry->row))
            continue;
        if (!model || model->likeness != each->view->likeness) {
            model = each->view;
            proof = project(press, each, entry);
        }
        print_copies(press, each, &proof, out);
    }
}

static int compare_aliases(const void *first, const void *second)
{
    const struct alias *a = first;
    const struct alias *b = second;
    int order = memcmp(a->name, b->name, sizeof a->name);
    return order != 0 ? order : COMPARE(a->entry, b->entry);
}

/* Each contract has pseudonyms of its own, so there is no rendering to share. */
static void print_disguised(struct press *press, struct edition *edition,
                            const struct sequence_entry *entries, size_t count, struct buffer *out)
{
    press->aliases =
        memory_grow(press->aliases, &press->alias_capacity, count, sizeof *press->aliases);
    size_t admitted = 0;
    for (const struct sequence_entry *each = entries; each < entries + count; each++) {
        if (!lens_admits(&edition->lens, each->batch, each->row))
            continue;
        struct alias *alias = &press->aliases[admitted++];
        struct slice device = batch_text(each->batch, READING_DEVICE, each->row);
        memcpy(alias->name, lens_name_device(&edition->lens, device).data, sizeof alias->name);
        alias->entry = each;
    }
    if (admitted > 1)
        qsort(press->aliases, admitted, sizeof *press->aliases, compare_aliases);
    for (size_t i = 0; i < admitted; i++) {
        struct proof proof = project(press, edition, press->aliases[i].entry);
        print_copies(press, edition, &proof, out);
    }
}

/* Whether only their devices' names put them in order. */
static bool are_tied(const struct sequence_entry *a, const struct sequence_entry *b)
{
    return a->position == b->position && batch_cell(a->batch, READING_TS, a->row).integer ==
                                             batch_cell(b->batch, READING_TS, b->row).integer;
}

void press_reading(struct press *press, struct edition *first, const struct sequence_entry *entries,
                   size_t count, size_t index, struct buffer *out)
{
    const struct sequence_entry *last = &entries[index];
    print_named(press, first, last, out);
    if (!first || (index + 1 < count && are_tied(last, last + 1)))
        return;
    size_t tied = 1;
    while (tied <= index && are_tied(last - tied, last))
        tied++;
    for (struct edition *each = first; each; each = each->next)
        if (each->view->key)
            print_disguised(press, each, last + 1 - tied, tied, out);
}
