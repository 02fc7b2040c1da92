/* The parts of documents, and the bodies of requests. See shape.h. */
#include "access/keyring.h"
#include "api/openapi/shape.h"
#include "api/routes.h"
#include "contract/terms.h"

const struct written_shape written_shapes[] = {
    {"Limits", NULL, "{connections?: integer, messages_per_second?: number}"},
    {"CredentialTerms", keyring_terms, "{publish?: text[], subscribe?: text[], deny?: text[]}"},
    {"MosquittoFiles", mosquitto_keys, NULL},
    {"PolicyCondition", NULL,
     "{parties?: text|text[], actions?: text|text[], resources?: text|text[], "
     "addresses?: text|text[], days?: text|text[], hours?: text|text[]}"},

    {"Field", NULL,
     "{type?: text, from?: text|text[], min?: number, max?: number, "
     "values?: (text|number|bool)[], unit?: text, convert?: text, kind?: text, optional?: bool, "
     "inferred?: bool}"},
    {"StreamTime", NULL, "{from?: text|text[], zone?: text, format?: text}"},
    {"Keep", NULL, "{raw?: text, minute?: text, hour?: text, day?: text, rejects?: text}"},
    {"Box", NULL, "{south: number, west: number, north: number, east: number}"},
    {"Circle", NULL, "{lat: number, lon: number, radius?: number|text}"},
    {"Polygon", NULL, "{polygon: number[][]}"},
    {"OfferTerms", NULL,
     "{description?: text, tags?: text[], price?: Price, area?: Box|Circle, "
     "accept?: bool|Conditions}"},

    {"Price", NULL, "{amount: number|text, currency: text, per: text}"},
    {"Period", NULL, "{from?: text, until?: text}"},
    {"Rights", NULL,
     "{derivation?: bool, collection?: bool, reproduction?: bool, commercial?: bool}"},
    {"QualityMetric", NULL, "{value: text, min?: number, max?: number}"},
    {"QualityTerms", NULL,
     "{completeness?: number, conformity?: number, availability?: number, age?: text, "
     "currency?: text, window?: text, clock?: text, sample?: {for: text, every: text}, "
     "metrics?: QualityMetric{}}"},
    {"Wording", NULL, "text|number|bool"},
    {"Purchasing", NULL, "{termination?: Wording, shipping?: Wording, refund?: Wording}"},
    {"Legal", NULL,
     "{warranty?: Wording, indemnity?: Wording, liability?: Wording, jurisdiction?: Wording}"},
    {"Conditions", NULL,
     "{devices?: text[], fields?: text[], where?: text, resolution?: text, pseudonymise?: bool, "
     "purpose?: text, period?: Period, history?: text, rights?: Rights, price?: Price, "
     "quality?: QualityTerms, purchasing?: Purchasing, legal?: Legal}"},
    {"Terms", terms_keys, "{streams?: text[], ...Conditions}"},
    {"Acceptance", contracts_accept_keys, "{revision: integer}"},
    {"Rejection", contracts_reject_keys, "{revision?: integer}"},
    {"Reason", contracts_reason_keys, NULL},
    {"PreviewRequest", preview_keys, "{terms?: Terms, limit?: integer}"},

    {"Tenancy", NULL, "{stream: text, device: text, from?: text, until?: text}"},
    {"ConsentTerms", consent_put_keys, "{fields?: text[]}"},
    {"TrialRequest", trial_keys, "{document: ProcessSpec|RuleSpec, limit?: integer}"},

    {"StorletLimits", NULL, "{time?: text, memory?: text, processes?: integer, output?: text}"},
    {"StorletUse", NULL, "{storlet: text, parameters?: (text|number|bool){}, choose?: text[]}"},
    {"StorletGrant", NULL, "{...StorletUse, meta?: text[]}"},
    {0},
};
