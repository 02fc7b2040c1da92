#include "api/links.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "network/link/dialer.h"
#include "network/network.h"

static const struct secret {
    const char *key;
    const char *holder; /* the key of what it proves */
} secrets[] = {{"password", "username"}, {"tls_key", "tls_cert"}};

static bool is_alike(const json_t *a, const json_t *b, const char *key)
{
    return keys_get(a, key) ? json_equal(keys_get(a, key), keys_get(b, key)) : !keys_get(b, key);
}

static bool has_text(const json_t *body, const char *key)
{
    return json_string_length(keys_get(body, key)) > 0;
}

/* It is left out, as in a reply, and what it proves is still there. */
static bool is_implied(const struct secret *secret, const json_t *old, const json_t *body)
{
    return keys_get(old, secret->key) && !keys_get(body, secret->key) &&
           is_alike(old, body, secret->holder);
}

int links_admit(struct request *request, const struct document *link, struct error *err)
{
    const struct document *before = snapshot_find(request->rules, link->kind, link->name);
    json_t *old = before ? json_loads(before->body, 0, NULL) : NULL;
    json_t *body = json_loads(link->body, 0, NULL);
    const char *lost = NULL;
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (has_text(old, secrets[i].key) && is_implied(&secrets[i], old, body))
            lost = secrets[i].key;
    json_decref(old);
    json_decref(body);
    if (!lost)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "its \"%s\" is not kept for another \"url\" or \"tls_ca\": give it again, or "
                     "\"\" for none",
                     lost);
}

void links_follow(struct hub *hub)
{
    dialer_follow(hub->dialer);
}

void links_conceal(struct hub *hub, const struct document *link, json_t *body)
{
    (void)hub, (void)link;
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        json_object_del(body, secrets[i].key);
}

bool links_keep_secrets(struct hub *hub, const struct document *before, json_t *body)
{
    (void)hub;
    json_t *old = before ? json_loads(before->body, 0, NULL) : NULL;
    bool is_same_end = is_alike(old, body, "url") && is_alike(old, body, "tls_ca");
    for (size_t i = 0; i < COUNT_OF(secrets); i++) {
        const char *key = secrets[i].key;
        bool is_kept = is_same_end && is_implied(&secrets[i], old, body);
        json_t *value = json_incref(keys_get(is_kept ? old : body, key));
        /* It always comes last, so that a document is the same whether it was given or kept. */
        json_object_del(body, key);
        if (value)
            json_object_set_new(body, key, value);
    }
    json_decref(old);
    return false;
}

json_t *links_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                     const struct document *link)
{
    (void)caller, (void)snapshot;
    json_t *status = network_link_status(hub->network, link);
    dialer_describe(hub->dialer, link, status);
    json_t *body = json_loads(link->body, 0, NULL);
    json_t *held = json_array();
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (has_text(body, secrets[i].key))
            json_array_append_new(held, json_string(secrets[i].key));
    json_object_set_new(status, "secrets", held);
    json_decref(body);
    return status;
}
