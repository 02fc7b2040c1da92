/* Replies about offers and contracts. See shape.h. */
#include "api/openapi/shape.h"

const struct named_shape sharing_shapes[] = {
    {"Rating", "{average: number|null, count: integer, yours: integer|null}"},
    {"Offer",
     "{name: text, provider: text|null, description: text, tags: text[], area: Box|Circle|null, "
     "price: Price|null, accept: bool|Conditions, fields: Field{}, every: text|null, "
     "period: {from: time, until: time}|null, quality: Measures|null, personal?: bool, "
     "purposes?: PurposeEdition[], rating: Rating}"},
    {"OfferList", "{items: Offer[], next: text|null}"},
    {"Recommendation", "{...Offer, basis: 'alike'|'tags'|'top', reason: text}"},
    {"RecommendationList", "{items: Recommendation[]}"},

    {"SharedSchema", "{fields: Field{}, every?: text, zone?: text}"},
    {"Coverage", "{streams: text[], tables: text[], fields?: text[], schemas?: SharedSchema{}}"},
    {"ContractStatus",
     "{state: 'proposed'|'active'|'suspended'|'rejected'|'ended', revision: integer, "
     "provider: text, awaiting?: text, not_automatic?: text, reason?: text, "
     "agreed_revision?: integer, agreed_at?: time, automatic?: bool, starts?: time, "
     "ends?: time, suspended_by?: text[], terminated_by?: text, "
     "agreed?: {revision: integer, terms: Terms, ...Coverage}, feed: text, ...Coverage, "
     "purpose?: PurposeEdition, warnings?: text[]}"},
    {"Revision",
     "{revision: integer, side: text, by: text, proposed_at: time, "
     "outcome: 'pending'|'accepted'|'replaced'|'countered'|'lapsed'|'withdrawn'|'rejected', "
     "decided_by?: text, decided_at?: time, automatic?: bool, fields?: text[], reason?: text, "
     "terms: Terms}"},
    {"RevisionList", "{items: Revision[]}"},

    {"Measures", "{samples: integer, completeness: number|null, conformity: number|null, "
                 "availability: number|null, age_ms: number|null, currency_ms: number|null, "
                 "metrics?: (number|null){}}"},
    {"DeviceMeasures", "{devices: Measures{}, others?: Measures{}}"},
    {"Violation", "{term: text, device: text|null, promised: number, measured: number|null}"},
    {"QualityWindow",
     "{from: time, until: time, open: bool, ...DeviceMeasures, violations: Violation[], "
     "violation_count: integer}"},
    {"Quality", "{total: DeviceMeasures, windows: QualityWindow[], earlier?: time}"},
    {"PastQuality", "{from: time, until: time, violation_count: integer, ...Quality}"},
    {"Preview", "{stream: text, streams: text[], table: text, total: integer, notes: text[], "
                "quality: PastQuality|null, result: Result, recent?: Result}"},

    {"Statement",
     "{contract: text, number: integer, provider: text, consumer: text, from: time, "
     "until: time|null, open: bool, suspended: bool, revision: integer, price: Price|null, "
     "usage: {messages: integer, bytes?: integer}, amount_due: text, currency: text|null, "
     "violation_count: integer, violations: {from: time, until: time, ...Violation}[]}"},
    {"StatementList", "{items: Statement[], next?: integer, delayed?: text}"},
    {"Manifest",
     "{contract: text, revision: integer, provider: text, consumer: text, agreed: time, "
     "exported: time, resolution: text, terms: Terms, schema: object[], "
     "parts: {table: text, stream: text, from?: time, until?: time}[]}"},
    {"Odcs",
     "{apiVersion: text, kind: 'DataContract', id: text, name: text, version: text, "
     "status: text, description?: object, team: object, servers: object[], schema?: object[], "
     "slaProperties?: object[], price?: object, customProperties: object[]}"},
    {0},
};
