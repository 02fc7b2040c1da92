#include "access/audit/head.h"

#include "base/memory.h"
#include "base/quantity.h"

#include <inttypes.h>
#include <stdio.h>

/* Two numbers of 19 digits, and a hash between them. */
#define LINE_LENGTH 105

static bool take_number(struct slice *rest, uint64_t *number)
{
    struct slice word;
    if (!slice_split(rest, ' ', &word))
        return false;
    int64_t value = 0;
    char *text = slice_copy(slice_trim(word));
    bool is_number = quantity_parse_count(text, &value, &(struct error){0}) == 0;
    free(text);
    *number = (uint64_t)value;
    return is_number && value < INT64_MAX / 2;
}

static bool parse(struct slice rest, struct audit_head *head)
{
    struct slice hash;
    return take_number(&rest, &head->mark.number) && slice_split(&rest, ' ', &hash) &&
           audit_hash_parse(hash, &head->mark.hash) && take_number(&rest, &head->unwritten);
}

int audit_head_read(const char *directory, struct audit_head *head, struct error *err)
{
    *head = (struct audit_head){0};
    struct file file = {0};
    if (file_open(&file, fs_system(), PATH_JOIN(directory, AUDIT_HEAD_FILE), FS_READ, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    char line[LINE_LENGTH];
    int64_t length = file_read(&file, line, sizeof line, 0, err);
    file_close(&file);
    if (length == LINE_LENGTH && parse((struct slice){line, sizeof line}, head))
        return 1;
    *head = (struct audit_head){0};
    return length < 0 ? -1 : 0;
}

int audit_head_write(struct file *file, const struct audit_head *head, struct error *err)
{
    char line[2 * LINE_LENGTH];
    snprintf(line, sizeof line, "%019" PRIu64 " %s %019" PRIu64 "\n", head->mark.number,
             audit_hex(&head->mark.hash).text, head->unwritten);
    return file_write(file, slice_of(line), 0, err);
}
