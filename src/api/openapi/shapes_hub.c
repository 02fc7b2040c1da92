/* Replies about the hub, its parties, streams and objects. See shape.h. */
#include "api/openapi/shape.h"

const struct named_shape hub_shapes[] = {
    {"Problem",
     "{type: text, title: text, status: integer, detail: text, code?: text, message?: text, "
     "error?: text}"},
    {"Done", "{status: 'ok'}"},
    {"Caller", "{party: text, admin: bool, expires: time|null, version: text}"},
    {"Ports", "{mqtt?: integer, mqtts?: integer, ws?: integer, wss?: integer}"},
    {"AuditCheck", "{intact: bool, first: integer, last: integer, hash: text, entries: integer, "
                   "erased: integer, lost: integer, waiting: integer, fault_count: integer, "
                   "faults: {entry: integer|null, text: text}[]}"},
    {"Result", "{columns: {name: text, type: text}[], rows: any[][], "
               "stats: {files_total: integer, files_read: integer, elapsed_ms: number}}"},

    {"NoticeRecipient",
     "{to: text, waiting: integer, dropped: integer, failures: integer, error?: text}"},
    {"PartyStatus", "{tokens: integer, notices?: NoticeRecipient[], warnings?: text[]}"},
    {"Credential",
     "{id: text, party: text, proof: 'token'|'password'|'certificate', username: text, "
     "publish?: text[], subscribe?: text[], deny?: text[], contract?: text, created?: time, "
     "expires?: time, imported?: bool, expired?: bool}"},
    {"NewCredential", "{token?: text, ...Credential}"},
    {"CredentialList", "{items: Credential[]}"},
    {"MosquittoReport",
     "{created: integer, updated: integer, unchanged: integer, revoked: integer, "
     "notes: {file: text, line: integer, reason: text}[], notes_omitted: integer}"},

    {"StreamStatus",
     "{automatic: bool, readings: integer, rejects: integer, files: integer, bytes: integer, "
     "fields: {type: text, from?: text, unit?: text}{}, warnings?: text[]}"},
    {"TableColumn",
     "{heading: text, use: text, type: text, unit: text, missing: integer, key?: text}"},
    {"TablePreview",
     "{format: text, device: text, time: text, rows?: text, columns: TableColumn[], "
     "readable: integer, first: {line: integer, reading: object}[]}"},
    {"Outcome",
     "{stored: integer, duplicates: integer, rejected: integer, "
     "errors: {index: integer, reason: text, line?: integer}[], duplicate_ranges?: integer[][], "
     "warnings?: text[], preview?: TablePreview}"},
    {"NotedDevice", "{device: text, metadata: object}"},
    {"Device", "{...NotedDevice, last_seen: time|null, last_reading: object|null, "
               "location: {lat: number, lon: number, ts: time}|null}"},
    {"DeviceList", "{items: Device[], next: text|null}"},
    {"Reprocessing",
     "{messages: integer, replaced: integer, stored: integer, duplicates: integer, "
     "rejected: integer, expired: integer, log_begins?: time, rollups_from?: time}"},
    {"Destination",
     "{name: text, exists: bool, automatic: bool, topic: text|null, device: text|null, "
     "device_from: text|text[]|null, field: text|null}"},
    {"Receiver",
     "{client: text, party: text|null, username: text|null, filter: text, qos: integer, "
     "connected: bool, group: text|null, link?: text}"},
    {"Explanation", "{topic: text, owner: text|null, unclaimed: bool, stream: Destination|null, "
                    "retained: {received: time, bytes: integer}|null, receivers: Receiver[], "
                    "more_receivers: integer, brought_by: text[], "
                    "last_stored: {received: time, device: text, extra: text|null}|null, "
                    "rejects: {received: time, reason: text, payload: text}[], warnings: text[]}"},

    {"BucketStatus", "{objects?: integer, bytes?: integer, warnings?: text[]}"},
    {"StoredObject",
     "{bucket: text, key: text, media_type?: text, bytes?: integer, modified?: time, "
     "sha256?: text, meta: (text|number){}}"},
    {"StoredObjectList", "{items: StoredObject[], next?: text}"},
    {"SearchHit", "{bucket: text, key: text, meta: (text|number|{min: any, max: any}){}}"},
    {"SearchPage", "{items: SearchHit[], next: text|null}"},
    {0},
};
