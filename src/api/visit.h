/* What a request does to one resource. Policies judge it before it is done, and the gate records
 * it when the request ends. Most requests make one, which comes from their route. */
#pragma once

#include "access/policy/action.h"
#include "api/request.h"

struct visit {
    enum action action;
    const char *kind;
    char *name;
    uint64_t owner;
    /* The caller may not know that it exists, so a failure is a refusal, and its owner's policies
     * must not change the reply. */
    bool is_hidden;
    bool is_refused; /* whatever the request's error is */
    bool has_read;   /* so its failure can tell of a reading, and is no refusal */
    /* Of its entry. If it shows readings, the policies on each of "streams" hold for it too. */
    json_t *detail;
};

/* Each finds the request's visit of that resource by that action, or adds it. */
struct visit *visit_name(struct request *request, enum action action, const char *kind,
                         const char *name, uint64_t owner);
/* With a `stream`, it adds only that one of those behind a contract. */
struct visit *visit_document(struct request *request, enum action action,
                             const struct document *document, const char *stream);
/* For a document that may not exist, and would then be the caller's. */
struct visit *visit_find(struct request *request, enum action action, const struct kind *kind,
                         const char *name);

/* Whether it is neither the caller's nor on offer. */
bool visit_stream_is_hidden(const struct request *request, const struct document *stream);

/* Fails if a policy denies it. */
int visit_judge(const struct request *request, struct visit *visit, struct error *err);
/* Whether a policy would, without its being a visit. `stream` may be NULL. */
bool visit_is_denied(const struct request *request, enum action action,
                     const struct document *document, const char *stream);
bool visit_hub_is_denied(const struct request *request, enum action action, const char *name);

/* Raises its alerts, and records it unless it is routine. Returns whether the reply must wait for
 * the entry. `failure` is NULL if the request succeeded. */
bool visit_record(const struct request *request, struct visit *visit, const struct error *failure);
void visit_forget_all(struct request *request);
