/* GET /v1/contracts/<name>/quality. */
#include "api/routes.h"
#include "base/quantity.h"
#include "base/timestamp.h"

#define WINDOWS_BY_DEFAULT 100
#define WINDOWS_MAX 1000

/* An absent parameter leaves *time alone. */
static int read_time(const struct request *request, const char *name, int64_t *time,
                     struct error *err)
{
    const char *text = NULL;
    int64_t ago = 0;
    if (request_parameter(request, name, &text, err) < 0)
        return -1;
    if (!text || timestamp_parse(slice_of(text), time, &(bool){false}))
        return 0;
    if (quantity_parse_duration(text, &ago, err) < 0)
        return error_set(err, ERROR_INVALID,
                         "%s \"%.100s\": give a time such as 2026-01-31T09:30:00Z, or a duration "
                         "ago such as 12h",
                         name, text);
    *time = clock_now() - ago;
    return 0;
}

static int read_query(const struct request *request, struct quality_query *query, struct error *err)
{
    const char *text = NULL;
    int64_t limit = WINDOWS_BY_DEFAULT;
    *query = (struct quality_query){.from = TIMESTAMP_MIN, .until = NEVER};
    if (read_time(request, "from", &query->from, err) < 0 ||
        read_time(request, "until", &query->until, err) < 0 ||
        request_parameter(request, "limit", &text, err) < 0)
        return -1;
    if (text && (quantity_parse_count(text, &limit, err) < 0 || limit < 1 || limit > WINDOWS_MAX))
        return error_set(err, ERROR_INVALID, "limit \"%.100s\": give a number from 1 to %d", text,
                         WINDOWS_MAX);
    query->limit = (size_t)limit;
    return 0;
}

int quality_get(struct request *request, struct error *err)
{
    struct document *contract = request_document(request, &contract_kind, err);
    struct quality_query query;
    json_t *report = contract && read_query(request, &query, err) == 0
                         ? monitor_report(request->hub->monitor, contract, &query, err)
                         : NULL;
    document_release(contract);
    if (!report)
        return -1;
    request_reply_json(request, report);
    return 0;
}
