#include "api/personal.h"

#include "access/consent.h"
#include "access/rights.h"
#include "base/clock.h"
#include "contract/contract.h"
#include "contract/personal/footprint.h"
#include "contract/personal/tenancies.h"

static const struct document *find_tenant(const struct snapshot *snapshot,
                                          const struct document *stream)
{
    const struct shelf *subjects = snapshot_shelf(snapshot, &subject_kind);
    for (size_t i = 0; i < subjects->count; i++) {
        const struct subject_spec *spec = subject_spec(subjects->documents[i]);
        for (size_t j = 0; subjects->documents[i]->owner == stream->owner && j < spec->count; j++)
            if (strcmp(spec->tenancies[j].stream, stream->name) == 0)
                return subjects->documents[i];
    }
    return NULL;
}

int personal_check_stream(const struct snapshot *snapshot, const struct document *stream,
                          struct error *err)
{
    const struct document *before = snapshot_find(snapshot, &stream_kind, stream->name);
    if (footprint_check_reach(snapshot, stream, err) < 0)
        return -1;
    /* One that inherits it is marked again. */
    if (!before || !stream_is_personal(before) || stream_is_personal(stream) ||
        footprint_is_inherited(snapshot, stream))
        return 0;
    if (((const struct stream_spec *)stream->spec)->origin)
        return error_set(err, ERROR_CONFLICT,
                         "it has an \"origin\" and is personal, and so must stay: add \"personal: "
                         "true\"");
    const struct document *reliant = find_tenant(snapshot, stream);
    reliant = reliant ? reliant : contract_find_live(snapshot, stream->id, clock_now());
    if (!reliant)
        return 0;
    return error_set(err, ERROR_CONFLICT,
                     "it would be shared without consent, though the %s \"%s\" relies on its being "
                     "personal: add \"personal: true\"",
                     reliant->kind->name, reliant->name);
}

/* Others' subjects may consent to a purpose of admin's, and their number is not the caller's. */
json_t *personal_purpose_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                                const struct document *purpose)
{
    (void)hub;
    const struct shelf *subjects = snapshot_shelf(snapshot, &subject_kind);
    json_int_t counts[CONSENT_LAPSED + 1] = {0};
    for (size_t i = 0; i < subjects->count; i++) {
        const struct document *consent =
            rights_may_see(caller, subjects->documents[i])
                ? consent_find(snapshot, subjects->documents[i]->name, purpose->name)
                : NULL;
        if (consent)
            counts[((const struct consent *)consent->spec)->state]++;
    }
    json_t *status =
        json_pack("{sssIsIsI}", "edition", ((const struct purpose *)purpose->spec)->edition,
                  "consents", counts[CONSENT_GIVEN], "withdrawn", counts[CONSENT_WITHDRAWN],
                  "lapsed", counts[CONSENT_LAPSED]);
    if (counts[CONSENT_LAPSED] > 0)
        json_object_set_new(
            status, "warnings",
            json_pack("[o]", json_sprintf("consents that lapsed when \"%s\" was changed, "
                                          "and must be given again: %lld",
                                          purpose->name, counts[CONSENT_LAPSED])));
    return status;
}

int personal_check_subject(struct hub *hub, const struct document *subject, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(hub->catalog);
    int result = tenancies_check(snapshot, subject, err);
    snapshot_release(snapshot);
    return result;
}

static json_t *list_unheeded(const struct snapshot *snapshot, const struct document *subject)
{
    const struct subject_spec *spec = subject_spec(subject);
    for (size_t i = 0; i < spec->count; i++) {
        const struct document *stream = tenancies_stream(snapshot, subject, &spec->tenancies[i]);
        if (stream && !stream_is_personal(stream))
            return json_pack("[o]",
                             json_sprintf("the stream \"%s\" is shared whatever \"%s\" says: "
                                          "add \"personal: true\" to it",
                                          stream->name, subject->name));
        if (stream && footprint_is_inherited(snapshot, stream))
            return json_pack("[o]",
                             json_sprintf("the stream \"%s\" is shared as the subjects of its "
                                          "origin consent, whatever \"%s\" says",
                                          stream->name, subject->name));
    }
    return NULL;
}

json_t *personal_subject_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                                const struct document *subject)
{
    (void)hub;
    (void)caller;
    json_t *consented = json_array();
    struct shelf consents = consent_shelf(snapshot, subject->name);
    for (size_t i = 0; i < consents.count; i++)
        if (((const struct consent *)consents.documents[i]->spec)->state == CONSENT_GIVEN)
            json_array_append_new(consented,
                                  json_string(consent_purpose_name(consents.documents[i])));
    return json_pack("{soso*}", "consented", consented, "warnings",
                     list_unheeded(snapshot, subject));
}
