#include "access/audit/verify.h"

#include "access/audit/internal.h"
#include "access/audit/reading.h"
#include "base/quantity.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define FAULTS_LISTED_MAX 100

/* What is known of an entry from outside the store. Number zero is nothing. */
struct witness {
    struct audit_mark mark;
    const char *name;
};

enum {
    HEAD,
    KNOWN,
    WITNESSES
};

struct check {
    struct database *store;
    struct witness witnesses[WITNESSES];
    struct audit_mark before; /* what the first entry follows */
    struct audit_mark last;
    bool is_last_sound;
    struct audit_mark trimmed; /* by the latest trim */
    uint64_t entries, erased, lost, waiting, fault_count;
    json_t *faults;
};

/* `entry` is the first that it concerns, or zero. */
PRINTF_LIKE(3) static void fault(struct check *check, uint64_t entry, const char *format, ...)
{
    if (check->fault_count++ >= FAULTS_LISTED_MAX)
        return;
    char text[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct buffer clean = {0};
    audit_append_name(&clean, text, sizeof text);
    json_array_append_new(check->faults, json_pack("{so?ss}", "entry",
                                                   entry ? json_integer((json_int_t)entry) : NULL,
                                                   "text", buffer_text(&clean)));
    buffer_free(&clean);
}

static void miss(struct check *check, uint64_t first, uint64_t last)
{
    if (first == last)
        fault(check, first, "entry %" PRIu64 " is missing", first);
    else if (first < last)
        fault(check, first, "entries %" PRIu64 " to %" PRIu64 " are missing", first, last);
}

/* Returns 1 or 0, or -1. The voucher's own hashes are checked in its turn. */
static int is_detail_sound(struct check *check, const struct audit_row *row, struct error *err)
{
    if (!row->erased_by) {
        struct audit_hash seal = audit_row_seal(row);
        return audit_hash_equal(&seal, &row->seal);
    }
    struct audit_rows found = {0};
    if (audit_store_get(check->store, row->erased_by, &found, err) < 0)
        return -1;
    struct audit_row wanted = audit_row_voucher(row);
    bool is_sound = found.count == 1 && !audit_row_is_own(row) &&
                    strcmp(found.rows->action, wanted.action) == 0 &&
                    strcmp(found.rows->resource, wanted.resource) == 0 &&
                    strcmp(found.rows->detail, wanted.detail) == 0;
    audit_row_free(&wanted);
    audit_rows_free(&found);
    return is_sound;
}

static void heed_own(struct check *check, const struct audit_row *row)
{
    json_t *detail = json_loads(row->detail, 0, NULL);
    json_int_t number = 0;
    const char *text = NULL;
    if (strcmp(row->action, AUDIT_TRIM) == 0 &&
        json_unpack(detail, "{sIss}", "through", &number, "hash", &text) == 0 &&
        audit_hash_parse(slice_of(text), &check->trimmed.hash))
        check->trimmed.number = (uint64_t)number;
    if (strcmp(row->action, AUDIT_LOSS) == 0 && json_unpack(detail, "{sI}", "count", &number) == 0)
        check->lost += (uint64_t)number;
    if (strcmp(row->action, AUDIT_BREAK) == 0 && json_unpack(detail, "{ss}", "reason", &text) == 0)
        fault(check, row->number, "entry %" PRIu64 " tells that at a start, %s", row->number, text);
    json_decref(detail);
}

static void ask_witnesses(struct check *check, const struct audit_mark *mark)
{
    for (const struct witness *each = check->witnesses; each < check->witnesses + WITNESSES; each++)
        if (each->mark.number == mark->number && !audit_hash_equal(&each->mark.hash, &mark->hash))
            fault(check, mark->number,
                  "entry %" PRIu64 " does not have %s: it, or one before it, has been replaced",
                  mark->number, each->name);
}

static void check_link(struct check *check, const struct audit_row *row, bool is_sound)
{
    uint64_t last = check->last.number;
    if (check->entries == 0)
        check->before = (struct audit_mark){row->number - 1, row->previous};
    else if (row->number != last + 1)
        miss(check, last + 1, row->number - 1);
    else if (is_sound && check->is_last_sound &&
             !audit_hash_equal(&row->previous, &check->last.hash))
        fault(check, last, "entry %" PRIu64 " is not the one that entry %" PRIu64 " followed", last,
              row->number);
}

static int check_page(void *context, struct audit_rows *page, struct error *err)
{
    struct check *check = context;
    for (const struct audit_row *row = page->rows; row < page->rows + page->count; row++) {
        struct audit_hash hash = audit_row_hash(row);
        bool is_sound = audit_hash_equal(&hash, &row->hash);
        int has_sound_detail = is_detail_sound(check, row, err);
        if (has_sound_detail < 0)
            return -1;
        check_link(check, row, is_sound);
        if (!is_sound)
            fault(check, row->number, "entry %" PRIu64 " has been altered", row->number);
        else if (!has_sound_detail)
            fault(check, row->number, "the detail of entry %" PRIu64 " has been altered",
                  row->number);
        else if (audit_row_is_own(row))
            heed_own(check, row);
        check->last = (struct audit_mark){row->number, row->hash};
        check->is_last_sound = is_sound;
        check->entries++;
        check->erased += row->erased_by != 0;
        ask_witnesses(check, &check->last);
    }
    return 0;
}

static void check_beginning(struct check *check)
{
    uint64_t before = check->before.number;
    uint64_t known = check->witnesses[KNOWN].mark.number;
    miss(check, check->trimmed.number + 1, before);
    if (before < check->trimmed.number ||
        (before == check->trimmed.number &&
         !audit_hash_equal(&check->before.hash, &check->trimmed.hash)))
        fault(check, before + 1, "the trail should not begin with this entry %" PRIu64, before + 1);
    if (before > 0)
        ask_witnesses(check, &check->before);
    if (known > 0 && known < before && known <= check->trimmed.number)
        fault(check, known, "entry %" PRIu64 " has been trimmed, so give a later one", known);
}

/* A store that cannot be read is a fault too. */
static void check_chain(struct check *check, uint64_t last)
{
    struct error err;
    struct audit_moment moment = {.store = check->store, .last = last};
    if (audit_moment_read(&moment, &AUDIT_EVERYTHING, check_page, check, &err) < 0) {
        fault(check, check->last.number + 1, "it cannot be read after entry %" PRIu64 ": %s",
              check->last.number, err.message);
        return;
    }
    check_beginning(check);
    miss(check, check->last.number + 1,
         MAX(check->witnesses[HEAD].mark.number, check->witnesses[KNOWN].mark.number));
}

static struct check begin(const struct audit_mark *known)
{
    return (struct check){
        .witnesses = {[HEAD] = {.name = "the hash that the hub last wrote"},
                      [KNOWN] = {known ? *known : (struct audit_mark){0}, "the given hash"}},
        .faults = json_array(),
    };
}

static json_t *conclude(struct check *check)
{
    return json_pack("{sb sI sI ss sI sI sI sI sI so}", "intact", check->fault_count == 0, "first",
                     (json_int_t)check->before.number + (check->entries > 0), "last",
                     (json_int_t)check->last.number, "hash", audit_hex(&check->last.hash).text,
                     "entries", (json_int_t)check->entries, "erased", (json_int_t)check->erased,
                     "lost", (json_int_t)check->lost, "waiting", (json_int_t)check->waiting,
                     "fault_count", (json_int_t)check->fault_count, "faults", check->faults);
}

static void count_verification(struct audit *audit, int change)
{
    pthread_mutex_lock(&audit->writing);
    audit->verifications += change;
    pthread_mutex_unlock(&audit->writing);
}

json_t *audit_verify(struct audit *audit, const struct audit_mark *known)
{
    struct check check = begin(known);
    check.store = audit->store;
    count_verification(audit, 1);
    struct audit_moment moment = audit_moment_take(audit);
    check.waiting = moment.held.count;
    audit_moment_free(&moment);
    pthread_mutex_lock(&audit->lock);
    check.witnesses[HEAD].mark = audit->head;
    pthread_mutex_unlock(&audit->lock);
    if (!database_recheck(audit->store))
        fault(&check, 0, AUDIT_STORE_FILE " has been removed or replaced while the hub ran");
    check_chain(&check, check.witnesses[HEAD].mark.number);
    count_verification(audit, -1);
    return conclude(&check);
}

static int check_store(struct check *check, const char *directory, bool has_head, struct error *err)
{
    struct audit_mark last;
    if (!(check->store = audit_store_open(directory, DATABASE_INSPECT, err)) ||
        audit_store_last(check->store, &last, err) < 0) {
        if (err->code == ERROR_UNSUPPORTED)
            return -1;
        fault(check, 0, "it cannot be read: %s", err->message);
    } else {
        if (!has_head && last.number > 0)
            fault(check, 0, AUDIT_HEAD_FILE " is missing or damaged");
        check_chain(check, last.number);
    }
    database_close(check->store);
    return 0;
}

json_t *audit_verify_directory(const char *directory, const struct audit_mark *known,
                               struct error *err)
{
    struct audit_head head;
    int has_head = audit_head_read(directory, &head, err);
    int has_store =
        has_head < 0 ? -1 : fs_exists(fs_system(), PATH_JOIN(directory, AUDIT_STORE_FILE), err);
    if (has_store == 0 && !has_head)
        error_format(err, ERROR_NOT_FOUND, "there is no audit trail in %s", directory);
    if (has_store < 0 || (!has_store && !has_head))
        return NULL;
    struct check check = begin(known);
    check.witnesses[HEAD].mark = head.mark;
    check.lost = head.unwritten;
    if (!has_store) {
        fault(&check, 0, AUDIT_STORE_FILE " is missing, and had entries up to %" PRIu64,
              head.mark.number);
    } else if (check_store(&check, directory, has_head, err) < 0) {
        json_decref(check.faults);
        return NULL;
    }
    return conclude(&check);
}

int audit_mark_parse(const char *text, struct audit_mark *mark, struct error *err)
{
    struct slice hash = slice_of(text);
    struct slice digits;
    slice_split(&hash, ':', &digits);
    char *number_text = slice_copy(digits);
    int64_t number = 0;
    bool is_valid = quantity_parse_count(number_text, &number, err) == 0 && number > 0 &&
                    hash.data && audit_hash_parse(hash, &mark->hash);
    free(number_text);
    mark->number = (uint64_t)number;
    return is_valid ? 0
                    : error_set(err, ERROR_INVALID,
                                "it must be an entry's number, a colon, and the 64 digits of its "
                                "hash");
}
