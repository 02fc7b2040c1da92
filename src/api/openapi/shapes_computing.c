/* Replies about processes, rules, models and compute units. See shape.h. */
#include "api/openapi/shape.h"

const struct named_shape computing_shapes[] = {
    {"Work",
     "{state: 'live'|'behind'|'stalled', readings: integer, outputs: integer, errors: integer, "
     "states: integer, warnings?: text[]}"},
    {"ProcessStatus",
     "{...Work, units?: integer, backlog?: integer, running?: integer, rate?: number, "
     "p95_ms?: number|null}"},
    {"Webhook", "{to: text, delivered: integer, failures: integer, error?: text}"},
    {"RuleStatus", "{...Work, webhooks?: Webhook[]}"},
    {"Trial",
     "{kind: 'process'|'rule', name: text, "
     "counts: {readings: integer, outputs: integer, errors: integer}, stopped?: text, "
     "warnings: text[], errors: {ts: time, device: text, reason: text}[], outputs: object[]}"},

    {"ForecastErrors", "{mae: number, rmse: number}"},
    {"HeldOut", "{rows: integer, forecast: ForecastErrors|null, last_value: ForecastErrors|null}"},
    {"FittedGroup",
     "{device?: text, hours?: text, rows: integer, centres?: number[], sizes?: integer[], "
     "boundaries?: number[], intercept?: number, lags?: number[], time_of_day?: number[]}"},
    {"ModelStatus",
     "{state?: 'live'|'behind'|'stalled', readings?: integer, outputs?: integer, "
     "errors?: integer, states?: integer, fitted?: time, rows?: integer, skipped?: integer, "
     "tables?: text[], held_out?: HeldOut, group_count?: integer, groups?: FittedGroup[], "
     "next_fit?: time, fit_error?: text, warnings?: text[]}"},

    {"Unit",
     "{id: text, party: text, functions: text[], concurrency: integer, listening: bool, "
     "active: bool, running: integer, completed: integer, failed: integer, missed: integer}"},
    {"Workload", "{name: text, party: text, function: text, units: integer, backlog: integer, "
                 "running: integer, rate: number, p95_ms: number|null}"},
    {"UnitList", "{items: Unit[], active: integer, backlog: integer, processes: Workload[]}"},
    {0},
};
