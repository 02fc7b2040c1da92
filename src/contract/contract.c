#include "contract/contract.h"

#include "base/memory.h"
#include "contract/personal/binding.h"
#include "contract/personal/footprint.h"
#include "contract/revision.h"

const char *const contract_state_names[] = {"proposed", "active", "suspended",
                                            "rejected", "ended",  NULL};

/* Of the stored body. Users write terms_keys. */
static const struct key contract_keys[] = {
    {"provider", KEY_NUMBER, true},
    {"provider_name", KEY_TEXT, true},
    {"consumer", KEY_NUMBER, true},
    {"consumer_name", KEY_TEXT, true},
    {"key", KEY_TEXT, true},
    {"state", KEY_TEXT, true},
    {"starts", KEY_NUMBER, true},
    {"ends", KEY_NUMBER, true},
    {"from", KEY_NUMBER, true},
    {"has_started", KEY_BOOL, true},
    {"revisions", KEY_NUMBER, true},
    {"revision_bytes", KEY_NUMBER, true},
    {"numbered_after", KEY_NUMBER, true},
    {"opener", KEY_NUMBER, true},
    {"suspenders", KEY_NUMBER, true},
    {"terminator", KEY_NUMBER, true},
    {"deleters", KEY_NUMBER, true},
    {"reason", KEY_TEXT, false},
    {"not_automatic", KEY_TEXT, false},
    {"agreed", KEY_OBJECT, false},
    {"pending", KEY_OBJECT, false},
    {"declined", KEY_OBJECT, false},
    {"switched_at", KEY_NUMBER, true},
    {0},
};

static void set_number(json_t *body, const char *key, int64_t number)
{
    json_object_set_new(body, key, json_integer(number));
}

static void set_revision(json_t *body, const char *key, const struct contract_revision *revision)
{
    if (revision)
        json_object_set(body, key, revision->stored);
}

json_t *contract_to_body(const struct contract *contract)
{
    json_t *body =
        json_pack("{sssssssssbss*ss*}", "provider_name", contract->provider_name, "consumer_name",
                  contract->consumer_name, "key", contract->key, "state",
                  contract_state_names[contract->state], "has_started", contract->has_started,
                  "reason", contract->reason, "not_automatic", contract->not_automatic);
    set_number(body, "provider", (int64_t)contract->provider);
    set_number(body, "consumer", (int64_t)contract->consumer);
    set_number(body, "starts", contract->starts);
    set_number(body, "ends", contract->ends);
    set_number(body, "from", contract->from);
    set_number(body, "switched_at", contract->switched_at);
    set_number(body, "revisions", contract->revisions);
    set_number(body, "revision_bytes", contract->revision_bytes);
    set_number(body, "numbered_after", contract->numbered_after);
    set_number(body, "opener", contract->opener);
    set_number(body, "suspenders", contract->suspenders);
    set_number(body, "terminator", contract->terminator);
    set_number(body, "deleters", contract->deleters);
    set_revision(body, "agreed", contract->agreed);
    set_revision(body, "pending", contract->pending);
    set_revision(body, "declined", contract->declined);
    return body;
}

static void free_contract(void *spec)
{
    struct contract *contract = spec;
    revision_free(contract->agreed);
    revision_free(contract->pending);
    revision_free(contract->declined);
    json_decref(contract->stored);
    free(contract);
}

static int64_t get_number(const json_t *body, const char *key)
{
    return json_integer_value(keys_get(body, key));
}

static int get_revision(const struct contract *contract, const char *key,
                        struct contract_revision **revision, struct error *err)
{
    json_t *stored = json_incref(keys_get(contract->stored, key));
    return stored && !(*revision = revision_parse(stored, contract->key, err)) ? -1 : 0;
}

static void *parse_contract(json_t *body, struct error *err)
{
    int state = 0;
    if (keys_get_choice(body, "state", contract_state_names, &state, err) < 0)
        return NULL;
    struct contract *contract = memory_new(1, sizeof *contract);
    *contract = (struct contract){
        .stored = json_incref(body),
        .provider = (uint64_t)get_number(body, "provider"),
        .consumer = (uint64_t)get_number(body, "consumer"),
        .provider_name = keys_get_text(body, "provider_name"),
        .consumer_name = keys_get_text(body, "consumer_name"),
        .state = state,
        .starts = get_number(body, "starts"),
        .ends = get_number(body, "ends"),
        .from = get_number(body, "from"),
        .switched_at = get_number(body, "switched_at"),
        .has_started = json_is_true(keys_get(body, "has_started")),
        .revisions = get_number(body, "revisions"),
        .revision_bytes = get_number(body, "revision_bytes"),
        .numbered_after = get_number(body, "numbered_after"),
        .opener = (unsigned)get_number(body, "opener"),
        .suspenders = (unsigned)get_number(body, "suspenders"),
        .terminator = (unsigned)get_number(body, "terminator"),
        .deleters = (unsigned)get_number(body, "deleters"),
        .reason = keys_get_text(body, "reason"),
        .not_automatic = keys_get_text(body, "not_automatic"),
        .key = keys_get_text(body, "key"),
    };
    if (get_revision(contract, "agreed", &contract->agreed, err) == 0 &&
        get_revision(contract, "pending", &contract->pending, err) == 0 &&
        get_revision(contract, "declined", &contract->declined, err) == 0)
        return contract;
    free_contract(contract);
    return NULL;
}

static bool concerns(const struct document *document, uint64_t party)
{
    const struct contract *contract = document->spec;
    return contract_sides_of(contract, party) & ~contract->deleters;
}

/* Not `owned`: the registry judges who may write, and an ended one outlasts its provider. */
const struct kind contract_kind = {
    .name = "contract",
    .plural = "contracts",
    .keys = contract_keys,
    .parse = parse_contract,
    .free = free_contract,
    .allow_delete = footprint_check_unneeded,
    .follow = binding_follow,
    .concerns = concerns,
};

const struct contract_revision *contract_current(const struct contract *contract)
{
    if (contract->pending)
        return contract->pending;
    return contract->agreed ? contract->agreed : contract->declined;
}

bool contract_is_live(const struct contract *contract, int64_t now)
{
    return contract->agreed && contract->state != CONTRACT_ENDED && now < contract->ends;
}

const struct document *contract_find_live(const struct snapshot *snapshot, uint64_t stream,
                                          int64_t now)
{
    const struct shelf *contracts = snapshot_shelf(snapshot, &contract_kind);
    for (size_t i = 0; i < contracts->count; i++) {
        const struct contract *contract = contracts->documents[i]->spec;
        if (contract_is_live(contract, now) && revision_covers(contract->agreed, stream))
            return contracts->documents[i];
    }
    return NULL;
}

unsigned contract_sides_of(const struct contract *contract, uint64_t party)
{
    return (party == contract->provider ? SIDE_PROVIDER : 0) |
           (party == contract->consumer ? SIDE_CONSUMER : 0);
}

const char *contract_party_name(const struct contract *contract, enum side side)
{
    return side == SIDE_PROVIDER ? contract->provider_name : contract->consumer_name;
}

const char *contract_side_name(enum side side)
{
    return side == SIDE_PROVIDER ? "provider" : "consumer";
}
