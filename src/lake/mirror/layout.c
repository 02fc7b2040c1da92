#include "lake/mirror/layout.h"

#include "lake/internal.h"

#include <inttypes.h>
#include <stdio.h>

#define REJECTS "_rejects"
#define ID_DIGITS_MAX 19
#define DIGITS "0123456789"

void layout_address(struct table_address *address, const char *table, uint64_t stream)
{
    *address = (struct table_address){.stream = stream};
    size_t length = strlen(table);
    bool is_rejects =
        length > strlen(REJECTS) && strcmp(table + length - strlen(REJECTS), REJECTS) == 0;
    snprintf(address->table, LAYOUT_NAME_SIZE, "%s", table);
    snprintf(address->stream_name, LAYOUT_NAME_SIZE, "%.*s",
             (int)(is_rejects ? length - strlen(REJECTS) : length), table);
    snprintf(address->label, LAYOUT_NAME_SIZE, "%" PRIu64 "-%s", stream, table);
    if (!is_rejects)
        snprintf(address->rollups, LAYOUT_NAME_SIZE, FOLDER_ROLLUPS "/%" PRIu64, stream);
}

const char *layout_folder(const struct table_address *address, enum tier tier)
{
    return tier == TIER_RAW ? address->table : address->rollups;
}

const char *layout_read_label(const char *key, struct table_address *address)
{
    const char *label = key + strlen(LAYOUT_TABLES);
    size_t digits = strspn(label, DIGITS);
    if (digits == 0 || digits > ID_DIGITS_MAX || label[digits] != '-')
        return NULL;
    const char *table = label + digits + 1;
    size_t length = strspn(table, "abcdefghijklmnopqrstuvwxyz_" DIGITS);
    if (length == 0 || length > DOCUMENT_NAME_MAX + strlen(REJECTS) || *table == '_' ||
        table[length] != '/')
        return NULL;
    layout_address(address, PATH_FORMAT("%.*s", (int)length, table), strtoull(label, NULL, 10));
    return table + length + 1;
}

enum log_part layout_read_log_name(const char *name, int64_t *version)
{
    if (strcmp(name, DELTA_POINTER) == 0)
        return LOG_PART_POINTER;
    enum delta_entry kind = DELTA_COMMIT;
    if (!delta_read_name(name, &kind, version) || kind == DELTA_UNFINISHED)
        return LOG_PART_FOREIGN;
    return kind == DELTA_COMMIT ? LOG_PART_COMMIT : LOG_PART_CHECKPOINT;
}
