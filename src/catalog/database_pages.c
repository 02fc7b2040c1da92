#include "catalog/database_pages.h"

#include "base/memory.h"

#include <string.h>

#define FILE_HEADER_SIZE 100
#define PAGE_SIZE_OFFSET 16
#define PAGE_SIZE_MIN 512
#define PAGE_SIZE_MAX 65536
#define STEP_BYTES (8 * (int64_t)MIB)
/* Other pages start with the number of a page, which from here on could pass for a tree's type. */
#define PAGES_MAX (INT64_C(1) << 25)

enum page_type {
    INDEX_INTERIOR = 2,
    TABLE_INTERIOR = 5,
    INDEX_LEAF = 10,
    TABLE_LEAF = 13
};

static size_t read_short(const unsigned char *bytes)
{
    return (size_t)bytes[0] << 8 | bytes[1];
}

/* Zeroes what lies between the cells' pointers and the cells. Returns whether that changed it. */
static bool wipe_page(unsigned char *page, size_t size, size_t header)
{
    bool is_leaf = page[header] == INDEX_LEAF || page[header] == TABLE_LEAF;
    if (!is_leaf && page[header] != INDEX_INTERIOR && page[header] != TABLE_INTERIOR)
        return false;
    size_t start = header + (is_leaf ? 8 : 12) + 2 * read_short(page + header + 3);
    size_t end = read_short(page + header + 5);
    end = end ? end : PAGE_SIZE_MAX;
    while (end <= size && start < end && page[start] == 0)
        start++;
    if (end > size || start >= end)
        return false;
    memset(page + start, 0, end - start);
    return true;
}

static int wipe_pages(sqlite3_file *file, int size, int64_t *offset, int64_t end)
{
    unsigned char *page = memory_new((size_t)size, 1);
    int status = SQLITE_OK;
    bool has_written = false;
    for (; status == SQLITE_OK && *offset < end; *offset += size) {
        status = file->pMethods->xRead(file, page, size, *offset);
        if (status == SQLITE_OK && wipe_page(page, (size_t)size, *offset ? 0 : FILE_HEADER_SIZE)) {
            status = file->pMethods->xWrite(file, page, size, *offset);
            has_written = true;
        }
    }
    free(page);
    return status == SQLITE_OK && has_written ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL)
                                              : status;
}

int database_pages_wipe(sqlite3 *handle, int64_t *offset)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (!file || !file->pMethods)
        return SQLITE_DONE; /* it is in memory */
    sqlite3_int64 length = 0;
    int status = file->pMethods->xFileSize(file, &length);
    if (status != SQLITE_OK || *offset >= length)
        return status == SQLITE_OK ? SQLITE_DONE : status;
    unsigned char field[2];
    if ((status = file->pMethods->xRead(file, field, sizeof field, PAGE_SIZE_OFFSET)) != SQLITE_OK)
        return status;
    int size = read_short(field) == 1 ? PAGE_SIZE_MAX : (int)read_short(field);
    if (size < PAGE_SIZE_MIN || length / size >= PAGES_MAX)
        return size < PAGE_SIZE_MIN ? SQLITE_CORRUPT : SQLITE_TOOBIG;
    /* A cached page would bring its middle back. */
    sqlite3_db_release_memory(handle);
    return wipe_pages(file, size, offset, MIN(length, *offset + STEP_BYTES));
}
