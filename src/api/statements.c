#include "api/routes.h"
#include "base/memory.h"
#include "base/quantity.h"

int statements_list(struct request *request, struct error *err)
{
    const char *text = NULL;
    int64_t first = 1;
    if (request_parameter(request, "first", &text, err) < 0)
        return -1;
    if (text && quantity_parse_count(text, &first, err) < 0)
        return error_prefix(err, "first");
    struct document *contract = request_document(request, &contract_kind, err);
    if (!contract)
        return -1;
    json_t *list = ledger_statements(request->hub->ledger, contract, MAX(first, 1), err);
    document_release(contract);
    if (!list)
        return -1;
    request_reply_json(request, list);
    return 0;
}
