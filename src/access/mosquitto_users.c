#include "access/mosquitto_users.h"

#include "access/mosquitto_syntax.h"
#include "access/party.h"
#include "access/password.h"
#include "mqtt/topic.h"

#include <stdarg.h>
#include <stdio.h>

struct reading {
    const struct mosquitto_import *import;
    struct map *users;
    struct mosquitto_report *report;
    struct mosquitto_lines lines;
    struct mosquitto_user *user;   /* whose part of the ACL this is; NULL before the first */
    json_t *patterns[SCOPE_LISTS]; /* which apply to every user */
    bool has_username_pattern;
};

void mosquitto_note(struct mosquitto_report *report, const struct mosquitto_file *file, size_t line,
                    const char *format, ...)
{
    if (report->note_count == MOSQUITTO_NOTES_MAX) {
        report->notes_omitted++;
        return;
    }
    char reason[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    struct mosquitto_note note = {file, line, memory_copy_text(reason)};
    ARRAY_PUSH(report->notes, report->note_count, report->note_capacity, note);
}

static struct mosquitto_user *find_or_add(struct map *users, struct slice name, struct error *err)
{
    struct mosquitto_user *user = map_find(users, name);
    if (!user && map_count(users) == KEYRING_CREDENTIALS_MAX) {
        keyring_refuse_size(err);
    } else if (!user) {
        user = map_add(users, name, sizeof *user);
        user->name = map_key(user);
    }
    return user;
}

static int check_login(struct slice name, struct slice hash, struct error *err)
{
    if (hash.length == 0)
        return error_set(err, ERROR_INVALID, "it has no password");
    struct password *password =
        credential_check_username(name, err) < 0 ? NULL : password_parse(hash, err);
    int result = password ? 0 : -1;
    free(password);
    return result;
}

/* A line that is not understood costs one user its login, as it does in Mosquitto. */
static int read_password(struct reading *reading, struct slice line, struct error *err)
{
    const struct mosquitto_file *file = &reading->import->passwords;
    size_t number = reading->lines.number;
    struct slice name;
    struct slice hash;
    if (mosquitto_read_password(line, &name, &hash, err) < 0) {
        mosquitto_note(reading->report, file, number, "left out: %s", err->message);
        return 0;
    }
    struct mosquitto_user *user = find_or_add(reading->users, name, err);
    if (!user)
        return -1;
    if (user->password_line)
        mosquitto_note(reading->report, file, user->password_line,
                       "left out: line %zu names \"%.*s\" again", number, MOSQUITTO_EXCERPT(name));
    user->password_line = number;
    user->hash = check_login(name, hash, err) == 0 ? hash : SLICE("");
    if (user->hash.length == 0)
        mosquitto_note(reading->report, file, number, "the user \"%.*s\" is left out: %s",
                       MOSQUITTO_EXCERPT(name), err->message);
    return 0;
}

/* Whether the party has any use for a filter that allows. Notes what it loses. */
static bool judge_filter(struct reading *reading, const struct acl_line *rule, const char *filter)
{
    const struct document *party = reading->import->party;
    const struct mosquitto_file *file = &reading->import->acl;
    enum scope_list list = rule->lists & 1U << SCOPE_SUBSCRIBE ? SCOPE_SUBSCRIBE : SCOPE_PUBLISH;
    const char *problem = rights_filter_problem(party, list, filter);
    char *widest = scope_widest(filter);
    if (problem)
        mosquitto_note(reading->report, file, reading->lines.number, "\"%.*s\" is left out: %s",
                       MOSQUITTO_EXCERPT(rule->text), problem);
    else if (!rights_is_admin(party->id) && !topic_is_reserved(rule->text) &&
             !party_covers(party, slice_of(widest)))
        mosquitto_note(reading->report, file, reading->lines.number,
                       "\"%.*s\" holds only within the party's topics",
                       MOSQUITTO_EXCERPT(rule->text));
    free(widest);
    return !problem;
}

static int add_filter(json_t **filters, const char *filter, struct error *err)
{
    if (!*filters)
        *filters = json_array();
    if (json_array_size(*filters) == SCOPE_FILTERS_MAX)
        return error_set(err, ERROR_TOO_LARGE,
                         "a user has at most %d filters each to read, to write and to deny",
                         SCOPE_FILTERS_MAX);
    json_array_append_new(*filters, json_string(filter));
    return 0;
}

/* A denial is always kept, since the party's topics may grow. */
static int add_rule(struct reading *reading, const struct acl_line *rule, json_t **lists,
                    struct error *err)
{
    char *filter = acl_line_filter(rule);
    bool is_kept = rule->lists == 1U << SCOPE_DENY || judge_filter(reading, rule, filter);
    int result = 0;
    for (size_t list = 0; is_kept && result == 0 && list < SCOPE_LISTS; list++)
        if (rule->lists & 1U << list)
            result = add_filter(&lists[list], filter, err);
    reading->has_username_pattern |= rule->keyword == ACL_PATTERN && strstr(filter, "%u");
    free(filter);
    return result;
}

/* A line that is not understood stops the import, for it may have been meant to deny. */
static int read_acl(struct reading *reading, struct slice line, struct error *err)
{
    struct acl_line rule;
    if (mosquitto_read_acl(line, &rule, err) < 0)
        return -1;
    if (rule.keyword == ACL_USER) {
        reading->user = find_or_add(reading->users, rule.text, err);
        if (reading->user && !reading->user->acl_line)
            reading->user->acl_line = reading->lines.number;
        return reading->user ? 0 : -1;
    }
    if (rule.keyword == ACL_PATTERN)
        return add_rule(reading, &rule, reading->patterns, err);
    if (reading->user)
        return add_rule(reading, &rule, reading->user->filters, err);
    mosquitto_note(reading->report, &reading->import->acl, reading->lines.number,
                   "\"%.*s\" is left out: it is for anonymous clients, who have no credential",
                   MOSQUITTO_EXCERPT(rule.text));
    return 0;
}

static int read_file(struct reading *reading, const struct mosquitto_file *file,
                     int (*read_line)(struct reading *, struct slice, struct error *),
                     struct error *err)
{
    if (file->text.length > MOSQUITTO_FILE_MAX)
        return error_set(err, ERROR_TOO_LARGE, "%s is larger than %zu MB", file->name,
                         MOSQUITTO_FILE_MAX / MIB);
    reading->lines = mosquitto_lines_of(file->text);
    for (struct slice line; mosquitto_lines_next(&reading->lines, &line);)
        if (read_line(reading, line, err) < 0)
            return error_prefix(err, "%s:%zu", file->name, reading->lines.number);
    return 0;
}

static bool any_overlaps(const json_t *filters, const char *wanted)
{
    bool overlaps = false;
    for (size_t i = 0; !overlaps && i < json_array_size(filters); i++) {
        char *literal = scope_widest(json_string_value(json_array_get(filters, i)));
        overlaps = topic_filters_overlap(slice_of(literal), slice_of(wanted));
        free(literal);
    }
    return overlaps;
}

/* Mosquitto stops at a topic line that allows, and never reaches the patterns. */
static void note_denying_patterns(const struct reading *reading, const struct mosquitto_user *user)
{
    const json_t *patterns = reading->patterns[SCOPE_DENY];
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const char *pattern = json_string_value(json_array_get(patterns, i));
        char *widest = scope_widest(pattern);
        if (any_overlaps(user->filters[SCOPE_PUBLISH], widest) ||
            any_overlaps(user->filters[SCOPE_SUBSCRIBE], widest))
            mosquitto_note(reading->report, &reading->import->acl, user->acl_line,
                           "\"pattern deny %.*s\" now wins over the topic lines of \"%.*s\", which "
                           "Mosquitto put first",
                           MOSQUITTO_EXCERPT(slice_of(pattern)), MOSQUITTO_EXCERPT(user->name));
        free(widest);
    }
}

static void write_scope(const struct reading *reading, const struct mosquitto_user *user,
                        json_t *body)
{
    /* Mosquitto gives such a user no pattern at all. */
    bool is_wild = slice_contains(user->name, '+') || slice_contains(user->name, '#');
    for (size_t list = 0; list < SCOPE_LISTS; list++) {
        json_t *filters = json_array();
        json_array_extend(filters, user->filters[list]);
        if (!is_wild || list == SCOPE_DENY)
            json_array_extend(filters, reading->patterns[list]);
        json_object_set_new(body, scope_keys[list], filters);
    }
    if (reading->has_username_pattern && !scope_name_is_safe(user->name))
        mosquitto_user_note(reading->import, user, reading->report,
                            "gets nothing from patterns with %u: its name holds +, # or /");
    note_denying_patterns(reading, user);
}

static int make_credential(const struct reading *reading, struct mosquitto_user *user,
                           struct error *err)
{
    const struct mosquitto_import *import = reading->import;
    json_t *body = json_pack("{sssb}", "username", user->name.data, "imported", true);
    if (user->password_line)
        json_object_set_new(body, "password", json_stringn(user->hash.data, user->hash.length));
    else
        json_object_set_new(body, "certificate", json_true());
    if (import->acl.text.data)
        write_scope(reading, user, body);
    user->credential = credential_new_user(import->party->id, body, err);
    json_decref(body);
    if (!user->credential)
        return error_prefix(err, "%s: the user \"%.*s\"", import->acl.name,
                            MOSQUITTO_EXCERPT(user->name));
    return rights_check_grant(import->grantor, user->credential, err);
}

/* Every user repeats the patterns, so small files can ask for very much. */
static int make_credentials(const struct reading *reading, struct error *err)
{
    size_t bytes = 0;
    for (struct mosquitto_user *user = map_first(reading->users); user; user = map_next(user)) {
        if (user->password_line ? user->hash.length > 0 : reading->import->admits_certificates) {
            if (make_credential(reading, user, err) < 0)
                return -1;
            bytes += user->credential->body_length;
        } else if (!user->password_line) {
            mosquitto_user_note(reading->import, user, reading->report,
                                "is left out: the password file lacks it (if it has a client "
                                "certificate, import with certificates)");
        }
        if (bytes > KEYRING_BYTES_MAX)
            return keyring_refuse_size(err);
    }
    return 0;
}

void mosquitto_user_note(const struct mosquitto_import *import, const struct mosquitto_user *user,
                         struct mosquitto_report *report, const char *words)
{
    mosquitto_note(report, user->password_line ? &import->passwords : &import->acl,
                   user->password_line ? user->password_line : user->acl_line,
                   "the user \"%.*s\" %s", MOSQUITTO_EXCERPT(user->name), words);
}

int mosquitto_users_read(const struct mosquitto_import *import, struct map *users,
                         struct mosquitto_report *report, struct error *err)
{
    struct reading reading = {.import = import, .users = users, .report = report};
    bool done = read_file(&reading, &import->passwords, read_password, err) == 0 &&
                read_file(&reading, &import->acl, read_acl, err) == 0 &&
                make_credentials(&reading, err) == 0;
    for (size_t list = 0; list < SCOPE_LISTS; list++)
        json_decref(reading.patterns[list]);
    return done ? 0 : -1;
}

void mosquitto_users_free(struct map *users)
{
    for (struct mosquitto_user *user = map_first(users); user; user = map_next(user)) {
        for (size_t list = 0; list < SCOPE_LISTS; list++)
            json_decref(user->filters[list]);
        document_release(user->credential);
    }
    map_clear(users);
}
