/* The routes by which readings and objects come in, are found, and are computed on. */
#include "api/routes.h"
#include "base/memory.h"

/* Generators of clients pass over a bare wildcard. */
#define OBJECT_TYPES "application/octet-stream */*"

const struct api_route stream_routes[] = {
    {"POST", "/v1/streams/{name}/readings", readings_post, AUDIENCE_PARTIES, ACTION_PUBLISH,
     ABOUT_STREAM, 16 * MIB, "Store readings, making the stream if it is absent",
     .id = "postReadings",
     .query = "{device?: text, report?: 'all', dry-run?: 'true', device-column?: text, "
              "time-column?: text, time-format?: text, date-order?: text, zone?: text, "
              "missing?: text, decimal?: text, separator?: text, encoding?: text, "
              "header?: text, columns?: text, records?: text}",
     .body = "any", .body_types = MEDIA_JSON " " MEDIA_NDJSON " " MEDIA_CSV " application/xml",
     .reply = "Outcome"},
    {"GET", "/v1/streams/{name}/devices", devices_list, AUDIENCE_PARTIES, ACTION_QUERY,
     ABOUT_STREAM, 0, "List each device's last reading, last seen, location and metadata",
     .id = "listDevices", .query = "{device?: text, after?: text, limit?: integer}",
     .reply = "DeviceList"},
    {"PUT", "/v1/streams/{name}/devices", devices_put, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_STREAM,
     64 * KIB, "Set the metadata of the device in the parameter device", .id = "putDeviceMetadata",
     .query = "{device: text}", .body = "object", .reply = "NotedDevice",
     .statuses = {STATUS_OK, STATUS_CREATED}},
    {"POST", "/v1/streams/{name}/reprocess", reprocess_post, AUDIENCE_PARTIES, ACTION_REPROCESS,
     ABOUT_STREAM, KIB, "Run the messages logged since the body's since through the stream again",
     .id = "reprocessStream", .body = "{since: text}", .reply = "Reprocessing"},
    {"GET", "/v1/why", why_get, AUDIENCE_PARTIES, ACTION_QUERY, ABOUT_TOPIC, 0,
     "Say what becomes of messages on the parameter topic", .id = "explainTopic",
     .query = "{topic: text}", .reply = "Explanation"},
    {0},
};

const struct api_route influx_routes[] = {
    {"POST", "/api/v2/write", influx_write, AUDIENCE_PARTIES, ACTION_PUBLISH, ABOUT_MEASUREMENTS,
     16 * MIB, "Store InfluxDB line protocol, as InfluxDB 2 takes it", .id = "writeInflux2",
     .query = "{bucket?: text, precision?: text}", .body_types = "text/plain"},
    {"POST", "/write", influx_write, AUDIENCE_PARTIES, ACTION_PUBLISH, ABOUT_MEASUREMENTS, 16 * MIB,
     "Store InfluxDB line protocol, as InfluxDB 1 takes it", .id = "writeInflux1",
     .query = "{db?: text, precision?: text}", .body_types = "text/plain"},
    {"GET", "/ping", influx_ping, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "Answer InfluxDB's clients that the hub is there", .id = "pingInflux"},
    {0},
};

const struct api_route object_routes[] = {
    {"GET", "/v1/objects/{name}", objects_list, AUDIENCE_PARTIES, ACTION_QUERY, ABOUT_BUCKET, 0,
     "List a page of a bucket's objects, by key", .id = "listObjects",
     .query = "{prefix?: text, after?: text, limit?: integer}", .reply = "StoredObjectList"},
    {"PUT", "/v1/objects/{name}/{key}", object_put, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_BUCKET,
     BODY_STREAMED, "Store an object, with metadata in X-Meta-<name> headers", .id = "putObject",
     .query = "{storlet?: text, parameters?: text{}}",
     .headers = "{If-Match?: text, If-None-Match?: text}", .body_types = OBJECT_TYPES,
     .reply = "StoredObject", .statuses = {STATUS_OK, STATUS_CREATED}, .reply_headers = "ETag"},
    {"GET", "/v1/objects/{name}/{key}", object_get, AUDIENCE_PARTIES, ACTION_DOWNLOAD, ABOUT_BUCKET,
     0, "Get an object, or what a storlet makes of it; with HEAD, only its headers",
     .id = "getObject", .query = "{storlet?: text, parameters?: text{}}",
     .headers = "{If-Match?: text, If-None-Match?: text, Range?: text, If-Range?: text}",
     .reply_types = OBJECT_TYPES, .statuses = {STATUS_OK, STATUS_PARTIAL, STATUS_NOT_MODIFIED},
     .reply_headers = "ETag Last-Modified Content-Range"},
    {"DELETE", "/v1/objects/{name}/{key}", object_delete, AUDIENCE_PARTIES, ACTION_DELETE,
     ABOUT_BUCKET, 0, "Delete an object", .id = "deleteObject",
     .headers = "{If-Match?: text, If-None-Match?: text}"},
    {"GET", "/v1/search", search_get, AUDIENCE_PARTIES, ACTION_QUERY, ABOUT_HUB, 0,
     "Find objects and lake files by the condition in the parameter q", .id = "search",
     .query = "{q: text, bucket?: text, after?: text, limit?: integer}", .reply = "SearchPage"},
    {0},
};

const struct api_route computing_routes[] = {
    {"POST", "/v1/try", trial_post, AUDIENCE_PARTIES, ACTION_QUERY, ABOUT_TABLES, 2 * MIB,
     "Run the body's process or rule on stored readings, and keep nothing", .id = "tryDocument",
     .body = "TrialRequest", .reply = "Trial"},
    {"GET", "/v1/units", units_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_HUB, 0,
     "List the visible compute units, and the tasks that wait for them", .id = "listUnits",
     .reply = "UnitList"},
    {0},
};
