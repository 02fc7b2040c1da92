/* The judging of a rule's `notify`. */
#include "access/party.h"
#include "compute/notify/bodies.h"
#include "compute/notify/notifier.h"
#include "compute/rule/rule.h"
#include "reading/name.h"

#include <stdlib.h>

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

/* By the names of the columns that its fields get. */
static bool has_field_of_body(const struct rule *rule)
{
    bool has_one = false;
    for (size_t i = 0; i < rule->field_count; i++) {
        char *column = name_from_data(slice_of(rule->fields[i].name));
        has_one |= strcmp(column, BODY_RULE_KEY) == 0 || strcmp(column, BODY_ID_KEY) == 0;
        free(column);
    }
    return has_one;
}

int notifier_check(const struct snapshot *snapshot, const struct document *document,
                   struct error *err)
{
    size_t count = json_array_size(computation_of(document)->notify);
    if (count > NOTIFIER_URLS_MAX)
        return error_set(err, ERROR_INVALID, "\"notify\" has at most %d URLs", NOTIFIER_URLS_MAX);
    if (count > 0 && has_field_of_body(document->spec))
        return error_set(err, ERROR_INVALID,
                         "notify: a webhook is sent the keys \"" BODY_RULE_KEY
                         "\" and \"" BODY_ID_KEY "\", so no field may have those names");
    for (size_t i = 0; i < count; i++)
        if (check_url(snapshot, document, i, err) < 0)
            return error_prefix(err, "notify: URL %zu", i + 1);
    return 0;
}
