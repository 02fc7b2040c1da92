/* GET /v1/contracts/<name>/quality. */
#include "api/routes.h"
#include "base/quantity.h"
#include "base/timestamp.h"

#define WINDOWS_BY_DEFAULT 100
#define WINDOWS_MAX 1000

static int read_query(const struct request *request, struct quality_query *query, struct error *err)
{
    const char *text = NULL;
    int64_t limit = WINDOWS_BY_DEFAULT;
    *query = (struct quality_query){.from = TIMESTAMP_MIN, .until = NEVER};
    if (request_time(request, "from", &query->from, err) < 0 ||
        request_time(request, "until", &query->until, err) < 0 ||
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
