/* POST /v1/parties/<name>/mosquitto. */
#include "access/mosquitto.h"
#include "access/party.h"
#include "api/routes.h"
#include "base/clock.h"

#define FILE_NAME_MAX 512

const struct key mosquitto_keys[] = {
    {"passwords", KEY_TEXT, false},    {"passwords_name", KEY_TEXT, false},
    {"acl", KEY_TEXT, false},          {"acl_name", KEY_TEXT, false},
    {"certificates", KEY_BOOL, false}, {"prune", KEY_BOOL, false},
    {"dry_run", KEY_BOOL, false},      {0},
};

/* Every note repeats the name, so one that is very long gives way to the key. */
static struct mosquitto_file file_of(const json_t *body, const char *key, const char *name_key)
{
    const char *text = keys_get_text(body, key);
    const char *name = keys_get_text(body, name_key);
    return (struct mosquitto_file){name && strlen(name) <= FILE_NAME_MAX ? name : key,
                                   text ? slice_of(text) : (struct slice){0}};
}

static json_t *describe(const struct mosquitto_report *report)
{
    json_t *notes = json_array();
    for (size_t i = 0; i < report->note_count; i++) {
        const struct mosquitto_note *note = &report->notes[i];
        json_array_append_new(notes, json_pack("{sssIss}", "file", note->file->name, "line",
                                               (json_int_t)note->line, "reason", note->reason));
    }
    return json_pack("{sIsIsIsIsosI}", "created", (json_int_t)report->created, "updated",
                     (json_int_t)report->updated, "unchanged", (json_int_t)report->unchanged,
                     "revoked", (json_int_t)report->revoked, "notes", notes, "notes_omitted",
                     (json_int_t)report->notes_omitted);
}

static int import_files(struct request *request, const struct document *party, const json_t *body,
                        struct error *err)
{
    struct mosquitto_import import = {
        .grantor = {request->caller, request->caller_expiry},
        .party = party,
        .passwords = file_of(body, "passwords", "passwords_name"),
        .acl = file_of(body, "acl", "acl_name"),
        .admits_certificates = json_is_true(keys_get(body, "certificates")),
        .prunes = json_is_true(keys_get(body, "prune")),
        .is_dry_run = json_is_true(keys_get(body, "dry_run")),
        .now = clock_now(),
    };
    if (!import.passwords.text.data && !(import.acl.text.data && import.admits_certificates))
        return error_set(err, ERROR_INVALID,
                         "give \"passwords\", or else \"acl\" and \"certificates\"");
    struct mosquitto_report report = {0};
    int result = mosquitto_import(request->hub->catalog, &import, &report, err);
    if (result == 0) {
        request_note(request, "credentials",
                     json_pack("{sIsIsI}", "created", (json_int_t)report.created, "updated",
                               (json_int_t)report.updated, "revoked", (json_int_t)report.revoked));
        request_note(request, "dry_run", json_boolean(import.is_dry_run));
        request_reply_json(request, describe(&report));
    }
    mosquitto_report_free(&report);
    return result;
}

int mosquitto_post(struct request *request, struct error *err)
{
    json_t *body = request_object(request, mosquitto_keys, err);
    struct document *party = body ? request_document(request, &party_kind, err) : NULL;
    int result = party ? import_files(request, party, body, err) : -1;
    document_release(party);
    json_decref(body);
    return result;
}
