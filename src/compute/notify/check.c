/* The judging of a rule's `notify`. */
#include "access/party.h"
#include "compute/computation.h"
#include "compute/notify/bodies.h"
#include "compute/notify/notifier.h"

static int check_url(const struct snapshot *snapshot, const struct document *document, size_t index,
                     struct error *err)
{
    const json_t *urls = computation_of(document)->notify;
    for (size_t i = 0; i < index; i++)
        if (json_equal(json_array_get(urls, i), json_array_get(urls, index)))
            return error_set(err, ERROR_INVALID, "it repeats URL %zu", i + 1);
    return party_check_webhook(snapshot, document->owner,
                               json_string_value(json_array_get(urls, index)), err);
}

int notifier_check(const struct snapshot *snapshot, const struct document *document,
                   struct error *err)
{
    const struct computation *computation = computation_of(document);
    size_t count = json_array_size(computation->notify);
    if (count > NOTIFIER_URLS_MAX)
        return error_set(err, ERROR_INVALID, "\"notify\" has at most %d URLs", NOTIFIER_URLS_MAX);
    if (count > 0 && (json_object_get(computation->fields, BODY_RULE_KEY) ||
                      json_object_get(computation->fields, BODY_ID_KEY)))
        return error_set(err, ERROR_INVALID,
                         "notify: a webhook is sent the keys \"" BODY_RULE_KEY
                         "\" and \"" BODY_ID_KEY "\", so no field may have those names");
    for (size_t i = 0; i < count; i++)
        if (check_url(snapshot, document, i, err) < 0)
            return error_prefix(err, "notify: URL %zu", i + 1);
    return 0;
}
