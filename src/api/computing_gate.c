#include "api/computing_gate.h"

#include "access/party.h"
#include "api/visit.h"
#include "base/memory.h"
#include "compute/computation.h"
#include "compute/input.h"

/* The gate's entry names only admin, who applies it for the party that will read. */
static void record_for_owner(const struct request *request, const struct document *document,
                             const struct visit *visit)
{
    if (document->owner == request->caller)
        return;
    const struct document *owner = snapshot_find_id(request->rules, &party_kind, document->owner);
    char *resource = memory_printf("%s/%s", visit->kind, visit->name);
    audit_record(request->hub->audit, &(struct audit_entry){
                                          .party = document->owner,
                                          .who = owner ? owner->name : NULL,
                                          .action = action_kinds[visit->action].name,
                                          .resource = resource,
                                          .owner = visit->owner,
                                          .detail = visit->detail,
                                      });
    free(resource);
}

static struct visit *visit_input(struct request *request, const struct document *document,
                                 const struct document *source, const char *stream)
{
    struct visit *visit = visit_document(request, ACTION_QUERY, source, stream);
    json_object_set_new(visit->detail, "computation",
                        json_sprintf("%s/%s", document->kind->name, document->name));
    return visit;
}

int computing_gate_admit_source(struct request *request, const struct document *document,
                                const struct document *source, struct error *err)
{
    struct visit *visit = visit_input(request, document, source, NULL);
    if (visit_judge(request, visit, err) < 0)
        return -1;
    record_for_owner(request, document, visit);
    return 0;
}

static int admit_input(struct request *request, const struct document *document, const char *name,
                       struct error *err)
{
    struct input input;
    if (input_find(request->rules, document->owner, name, &input, err) < 0)
        return -1;
    struct visit *visit = input.contract
                              ? visit_input(request, document, input.contract, input.stream->name)
                              : visit_input(request, document, input.stream, NULL);
    if (visit_judge(request, visit, err) < 0 ||
        input_check(request->rules, document->owner, &input, request->began, err) < 0)
        return -1;
    record_for_owner(request, document, visit);
    return 0;
}

int computing_gate_admit(struct request *request, const struct document *document,
                         struct error *err)
{
    const struct computation *computation = computation_of(document);
    /* One that reads itself is refused as a cycle. */
    for (size_t i = 0; i < computation->input_count; i++)
        if (strcmp(computation->inputs[i], document->name) != 0 &&
            admit_input(request, document, computation->inputs[i], err) < 0)
            return -1;
    return 0;
}
