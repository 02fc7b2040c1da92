#include "access/mosquitto.h"

#include "access/mosquitto_syntax.h"
#include "access/mosquitto_users.h"

struct merging {
    const struct mosquitto_import *import;
    struct map users;
    struct mosquitto_report *report;
};

static bool is_from_earlier_import(const struct merging *merging, const struct document *credential)
{
    return credential->owner == merging->import->party->id && credential_is_imported(credential);
}

/* One that is as it was stays untouched, and so do its connections. */
static int merge_user(struct change *change, const struct merging *merging,
                      const struct mosquitto_user *user, struct error *err)
{
    struct mosquitto_report *report = merging->report;
    const struct document *before =
        snapshot_find(change_snapshot(change), &credential_kind, user->credential->name);
    if (before && !is_from_earlier_import(merging, before)) {
        mosquitto_user_note(merging->import, user, report,
                            "is left out: another party, or a certificate that was not imported, "
                            "has that user name");
        return 0;
    }
    if (before && strcmp(before->body, user->credential->body) == 0) {
        report->unchanged++;
        return 0;
    }
    if (before && credential_is_narrowed(before) && !credential_is_narrowed(user->credential))
        return error_set(err, ERROR_INVALID,
                         "the user \"%.*s\" has filters, and with no ACL file would get all of the "
                         "party's topics: give the ACL file, or revoke the user first",
                         MOSQUITTO_EXCERPT(user->name));
    report->updated += before != NULL;
    report->created += before == NULL;
    return change_put(change, user->credential, err);
}

/* `user` is NULL unless the files name it. */
static int merge_absent(struct change *change, const struct merging *merging,
                        const struct document *credential, const struct mosquitto_user *user,
                        struct error *err)
{
    const struct mosquitto_import *import = merging->import;
    if (import->prunes) {
        merging->report->revoked++;
        return change_delete(change, credential, err);
    }
    if (user && user->password_line)
        return error_set(err, ERROR_INVALID,
                         "%s:%zu: this password cannot be imported, so \"%.*s\" would keep its old "
                         "password and filters: mend the line, or revoke the user first",
                         import->passwords.name, user->password_line,
                         MOSQUITTO_EXCERPT(user->name));
    mosquitto_note(merging->report, import->passwords.text.data ? &import->passwords : &import->acl,
                   0,
                   "the user \"%.*s\" of an earlier import is not among these, and stays valid "
                   "unless the import prunes",
                   MOSQUITTO_EXCERPT(slice_of(credential_username(credential))));
    return 0;
}

static int merge_all_absent(struct change *change, const struct merging *merging, struct error *err)
{
    const struct shelf *shelf = snapshot_shelf(change_snapshot(change), &credential_kind);
    for (size_t i = shelf->count; i-- > 0;) {
        const struct document *credential = shelf->documents[i];
        const struct mosquitto_user *user =
            map_find(&merging->users, slice_of(credential_username(credential)));
        if (is_from_earlier_import(merging, credential) && !(user && user->credential) &&
            merge_absent(change, merging, credential, user, err) < 0)
            return -1;
    }
    return 0;
}

static int merge(struct change *change, void *context, struct error *err)
{
    const struct merging *merging = context;
    const struct mosquitto_report *report = merging->report;
    for (struct mosquitto_user *user = map_first(&merging->users); user; user = map_next(user))
        if (user->credential && merge_user(change, merging, user, err) < 0)
            return -1;
    /* That is far more likely to be the wrong file than a wish to shut every device out. */
    if (merging->import->prunes && report->created + report->updated + report->unchanged == 0)
        return error_set(err, ERROR_INVALID,
                         "the files hold no user to import, so pruning would revoke them all");
    if (merge_all_absent(change, merging, err) < 0)
        return -1;
    return keyring_fit(change, merging->import->party->id, merging->import->now, err);
}

/* The password file comes first in its struct, and so here. */
static int compare_notes(const void *left, const void *right)
{
    const struct mosquitto_note *a = left;
    const struct mosquitto_note *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return strcmp(a->reason, b->reason);
}

int mosquitto_import(struct catalog *catalog, const struct mosquitto_import *import,
                     struct mosquitto_report *report, struct error *err)
{
    struct merging merging = {.import = import, .report = report};
    int result = mosquitto_users_read(import, &merging.users, report, err);
    if (result == 0)
        result = import->is_dry_run ? catalog_rehearse(catalog, merge, &merging, err)
                                    : catalog_change(catalog, merge, &merging, err);
    mosquitto_users_free(&merging.users);
    if (report->note_count > 0)
        qsort(report->notes, report->note_count, sizeof *report->notes, compare_notes);
    return result;
}

void mosquitto_report_free(struct mosquitto_report *report)
{
    for (size_t i = 0; i < report->note_count; i++)
        free(report->notes[i].reason);
    free(report->notes);
}
