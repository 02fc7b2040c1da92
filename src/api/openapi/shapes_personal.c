/* Replies about purposes, subjects, consents and erasures. See shape.h. */
#include "api/openapi/shape.h"

const struct named_shape personal_shapes[] = {
    {"PurposeStatus",
     "{edition: text, consents: integer, withdrawn: integer, lapsed: integer, warnings?: text[]}"},
    {"PurposeEdition",
     "{name: text, text: text, mandatory: text[], optional: text[], anonymised: text[], "
     "edition: text}"},
    {"SubjectStatus", "{consented: text[], warnings?: text[]}"},
    {"SubjectLoad",
     "{dry_run: bool, rows: integer, subjects: {created: integer, changed: integer}, "
     "consents: {given: integer, withdrawn: integer, kept: integer}, warnings: text[]}"},
    {"Consent", "{subject: text, purpose: text, state: 'given', fields: text[], edition: text, "
                "since: time, by: text}"},
    {"Choice",
     "{purpose: text, text: text, mandatory: text[], optional: text[], anonymised: text[], "
     "edition: text, state: 'unanswered'|'given'|'withdrawn'|'lapsed', fields: text[], "
     "since?: time, by?: text, contracts: {contract: text, consumer: text}[]}"},
    {"ChoiceList", "{subject: text, owner: text, streams: {stream: text, personal: bool}[], "
                   "devices: Tenancy[], items: Choice[]}"},
    {"PrivateLink", "{subject: text, url: text, token: text, expires: time}"},
    {"Reader", "{party: text, stream?: text, contract?: text, purpose?: text, actions: text[], "
               "count: integer, first: time, last: time}"},
    {"ReaderList", "{items: Reader[]}"},
    {"ErasedCounts", "{readings: integer, messages: integer, rejects: integer, buckets?: integer, "
                     "retained?: integer, wills?: integer, figures?: integer, metadata?: integer, "
                     "shared_buckets?: integer, deltas?: integer}"},
    {"Receipt",
     "{subject: text, number?: integer, state: 'rehearsed'|'under_way'|'done', dry_run: bool, "
     "by: text, requested: time, finished?: time, ...ErasedCounts, queries: integer, "
     "damaged: integer, streams: {stream: text, ...ErasedCounts}[], recipients: Reader[], "
     "error?: text}"},
    {"ReceiptList", "{items: Receipt[]}"},
    {0},
};
