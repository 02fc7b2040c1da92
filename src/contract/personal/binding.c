#include "contract/personal/binding.h"

#include "access/consent.h"
#include "access/share.h"
#include "base/memory.h"
#include "contract/origin.h"
#include "contract/personal/descent.h"
#include "contract/personal/footprint.h"

static const struct document *personal_stream_of(const struct snapshot *snapshot,
                                                 const struct view *view)
{
    const struct document *stream = snapshot_find(snapshot, &stream_kind, view->stream_name);
    return stream && stream->id == view->stream && stream_is_personal(stream) ? stream : NULL;
}

/* A field that the purpose has lost stays a column, so that the consumer's queries still run. */
static void mask_field(json_t *field, const struct purpose *purpose)
{
    const char *name = keys_get_text(field, "name");
    int bit = purpose_covers(purpose, name) ? purpose_find_option(purpose, name)
                                            : __builtin_ctzll(VIEW_NEEDS_TOO_MUCH);
    if (bit >= 0)
        json_object_set_new(field, "needs", json_integer(bit));
    if (keys_list_has(purpose->anonymised, name))
        json_object_update_new(field, json_pack("{sssbsb}", "type", column_type_names[COLUMN_TEXT],
                                                "counter", false, "disguised", true));
}

/* It would be given pseudonyms, and so device != 'a' would hold for a too. */
static int check_where(const struct view *agreed, const struct purpose *purpose, struct error *err)
{
    size_t count = 0;
    const size_t *inputs = agreed->where ? expr_inputs(agreed->where, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *name = agreed->schema->columns[inputs[i]].name;
        if (keys_list_has(purpose->anonymised, name))
            return error_set(err, ERROR_INVALID,
                             "where: it cannot read \"%s\", which the purpose anonymises", name);
    }
    return 0;
}

static int check_purpose(const struct document *purpose, const struct contract_terms *terms,
                         const struct view *agreed, struct error *err)
{
    if (purpose)
        return check_where(agreed, purpose->spec, err);
    if (!terms->purpose)
        return error_set(err, ERROR_INVALID,
                         "the stream \"%s\" is personal, so \"purpose\" must name one of its "
                         "provider's purposes",
                         agreed->stream_name);
    return error_set(err, ERROR_INVALID,
                     "the stream \"%s\" is personal, and its provider has no purpose \"%.100s\"",
                     agreed->stream_name, terms->purpose);
}

struct view *binding_shape(const struct snapshot *snapshot, const char *key,
                           const struct contract_revision *revision, size_t index,
                           struct error *fault)
{
    const struct covered_stream *covered = &revision->streams[index];
    const struct document *stream = personal_stream_of(snapshot, covered->view);
    fault->code = 0;
    if (!stream)
        return NULL;
    const struct document *purpose = purpose_find(snapshot, revision->terms.purpose, stream->owner);
    json_t *description = json_deep_copy(covered->description);
    json_object_update_new(
        description, json_pack("{ssss*}", "consent", key, "purpose", revision->terms.purpose));
    if (check_purpose(purpose, &revision->terms, covered->view, fault) < 0)
        json_object_del(description, "where");
    const struct purpose *spec = purpose ? purpose->spec : NULL;
    const json_t *fields = keys_get(description, "fields");
    for (size_t i = 0; spec && i < json_array_size(fields); i++)
        mask_field(json_array_get(fields, i), spec);
    if (spec && keys_list_has(spec->anonymised, "device"))
        json_object_set_new(description, "key", json_string(key));
    struct view *view = view_parse(description, &(struct error){0});
    json_decref(description);
    return view;
}

/* `known` holds the grants that have been worked out, by stream and purpose. Returns their place,
 * which starts as NULL. */
static struct grants **place_in(struct map *known, uint64_t stream, const struct document *purpose)
{
    uint64_t pair[] = {stream, purpose->id};
    struct grants **place = map_find(known, MAP_KEY(pair));
    return place ? place : map_add(known, MAP_KEY(pair), sizeof(struct grants *));
}

static struct view *bind(const struct snapshot *snapshot, const struct contract *contract,
                         const struct contract_revision *revision, size_t index, struct map *known)
{
    struct error fault;
    struct view *view = binding_shape(snapshot, contract->key, revision, index, &fault);
    if (!view || fault.code)
        return view;
    const struct document *stream = personal_stream_of(snapshot, view);
    const struct document *purpose = purpose_find(snapshot, revision->terms.purpose, stream->owner);
    struct grants **grants = place_in(known, stream->id, purpose);
    if (!*grants)
        *grants = footprint_of_consents(snapshot, stream, purpose);
    view_grant(view, *grants);
    return view;
}

static void forget_grants(struct map *known)
{
    for (struct grants **each = map_first(known); each; each = map_next(each))
        grants_release(*each);
    map_clear(known);
}

static struct view *bind_or_copy(const struct snapshot *snapshot, const struct contract *contract,
                                 const struct contract_revision *revision, size_t index,
                                 struct map *known)
{
    if (personal_stream_of(snapshot, revision->streams[index].view))
        return bind(snapshot, contract, revision, index, known);
    return view_parse(revision->streams[index].description, &(struct error){0});
}

struct view *binding_view(const struct snapshot *snapshot, const struct contract *contract,
                          const struct contract_revision *revision, size_t index)
{
    struct map known = {0};
    struct view *view = bind_or_copy(snapshot, contract, revision, index, &known);
    forget_grants(&known);
    return view;
}

/* A share that stays the same is left alone, and so are its readers. One whose view cannot be made
 * has none. */
static void bind_share(struct change *change, const struct document *document, struct map *known)
{
    const struct snapshot *snapshot = change_snapshot(change);
    const struct share *share = document->spec;
    const struct document *found = snapshot_find(snapshot, &contract_kind, share->contract);
    const struct contract *contract = found ? found->spec : NULL;
    const struct contract_revision *agreed = contract ? contract->agreed : NULL;
    struct view *view = NULL;
    for (size_t i = 0; agreed && !view && i < agreed->terms.stream_count; i++)
        if (strcmp(agreed->streams[i].table, document->name) == 0)
            view = bind_or_copy(snapshot, contract, agreed, i, known);
    if (view && view->identity == share->view->identity) {
        view_free(view);
        return;
    }
    struct document *bound = share_with_view(document, view);
    change_derive(change, bound);
    document_release(bound);
}

/* The mark is stored, for it must outlast the stream that it came from. */
static int mark_heirs(struct change *change, struct error *err)
{
    const struct snapshot *snapshot = change_snapshot(change);
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++)
        if (!stream_is_personal(streams->documents[i]) &&
            footprint_is_inherited(snapshot, streams->documents[i]) &&
            origin_mark(change, streams->documents[i], "personal", json_true(), err) < 0)
            return -1;
    return 0;
}

/* What a change means for consent. Working grants out takes a pass over all subjects, so it is done
 * only where they may be different. */
struct upshot {
    const struct snapshot *before, *after;
    struct map streams; /* the names of those with a subject that changed, or changed a consent */
};

static void note_subject(void *context, const struct document *subject)
{
    struct upshot *upshot = context;
    for (size_t i = 0; i < subject_spec(subject)->count; i++) {
        struct slice stream = slice_of(subject_spec(subject)->tenancies[i].stream);
        if (!map_find(&upshot->streams, stream))
            map_add(&upshot->streams, stream, 0);
    }
}

static void note_consent(void *context, const struct document *consent)
{
    const struct document *subject = consent_subject(((struct upshot *)context)->after, consent);
    if (subject)
        note_subject(context, subject);
}

static bool has_changed(const struct upshot *upshot, const struct kind *kind, const char *name)
{
    return snapshot_find(upshot->before, kind, name) != snapshot_find(upshot->after, kind, name);
}

/* The grants on a derived stream depend on other streams, and on contracts. */
static bool is_due(const struct upshot *upshot, const struct view *view)
{
    const struct document *stream = personal_stream_of(upshot->after, view);
    if (!view->grants || !stream)
        return view->grants || stream;
    return ((const struct stream_spec *)stream->spec)->origin ||
           descent_is_computed(upshot->after, stream->id) ||
           map_find(&upshot->streams, slice_of(stream->name)) ||
           has_changed(upshot, &stream_kind, stream->name) ||
           has_changed(upshot, &purpose_kind, view->purpose);
}

/* So that a new contract shares them, and needs no copy of its own. A view that its terms keep from
 * showing anything has none to give. */
static void keep_grants(const struct upshot *upshot, const struct view *view, struct map *known)
{
    if (!view->grants || grants_device_count(view->grants) == 0 || is_due(upshot, view))
        return;
    struct grants **grants =
        place_in(known, view->stream, snapshot_find(upshot->after, &purpose_kind, view->purpose));
    if (!*grants)
        *grants = grants_retain(view->grants);
}

static void bind_shares(struct change *change, const struct upshot *upshot)
{
    const struct shelf *shares = snapshot_shelf(upshot->after, &share_kind);
    struct map known = {0};
    for (size_t i = 0; i < shares->count; i++) {
        const struct view *view = ((const struct share *)shares->documents[i]->spec)->view;
        if (view)
            keep_grants(upshot, view, &known);
    }
    for (size_t i = 0; i < shares->count; i++) {
        const struct view *view = ((const struct share *)shares->documents[i]->spec)->view;
        if (view && is_due(upshot, view))
            bind_share(change, shares->documents[i], &known);
    }
    forget_grants(&known);
}

static bool bears_on_consent(const struct snapshot *before, const struct snapshot *after)
{
    const struct kind *const kinds[] = {&stream_kind,  &purpose_kind,  &subject_kind,
                                        &consent_kind, &contract_kind, &descent_kind};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (snapshot_differs(before, after, kinds[i]))
            return true;
    return false;
}

int binding_follow(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct snapshot *after = change_snapshot(change);
    if (!bears_on_consent(before, after))
        return 0;
    if (mark_heirs(change, err) < 0)
        return -1;
    struct upshot upshot = {.before = before, .after = after};
    snapshot_each_change(before, after, &subject_kind, note_subject, &upshot);
    snapshot_each_change(before, after, &consent_kind, note_consent, &upshot);
    bind_shares(change, &upshot);
    map_clear(&upshot.streams);
    return 0;
}
