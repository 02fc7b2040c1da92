#include "catalog/database_pages.h"

#include "base/memory.h"

#include <string.h>

#define FILE_HEADER_SIZE 100
#define PAGE_SIZE_OFFSET 16
#define RESERVE_OFFSET 20
#define LARGEST_ROOT_OFFSET 52 /* which is zero unless the file has auto_vacuum */
#define LOCK_BYTE_OFFSET (INT64_C(1) << 30)
#define MAP_ENTRY_SIZE 5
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

struct layout {
    int page_size;
    int map_period; /* in pages, from one pointer map to the next; zero if there are none */
};

static size_t read_short(const unsigned char *bytes)
{
    return (size_t)bytes[0] << 8 | bytes[1];
}

static struct layout read_layout(const unsigned char header[FILE_HEADER_SIZE])
{
    int size = (int)read_short(header + PAGE_SIZE_OFFSET);
    size = size == 1 ? PAGE_SIZE_MAX : size;
    bool has_maps = memcmp(header + LARGEST_ROOT_OFFSET, (char[4]){0}, 4) != 0;
    return (struct layout){size,
                           has_maps ? (size - header[RESERVE_OFFSET]) / MAP_ENTRY_SIZE + 1 : 0};
}

/* Its first byte can pass for a tree's type. The first is the second page, and one that would hold
 * the lock bytes comes a page later. */
static bool is_pointer_map(struct layout layout, int64_t offset)
{
    int64_t index = offset / layout.page_size;
    bool follows_lock = offset == LOCK_BYTE_OFFSET + layout.page_size;
    return layout.map_period > 0 &&
           (index % layout.map_period == 1 || (follows_lock && index % layout.map_period == 2));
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

static int wipe_pages(sqlite3_file *file, struct layout layout, int64_t *offset, int64_t end)
{
    int size = layout.page_size;
    unsigned char *page = memory_new((size_t)size, 1);
    int status = SQLITE_OK;
    bool has_written = false;
    for (; status == SQLITE_OK && *offset < end; *offset += size) {
        if (is_pointer_map(layout, *offset))
            continue;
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
    unsigned char header[FILE_HEADER_SIZE];
    if ((status = file->pMethods->xRead(file, header, sizeof header, 0)) != SQLITE_OK)
        return status;
    struct layout layout = read_layout(header);
    if (layout.page_size < PAGE_SIZE_MIN)
        return SQLITE_CORRUPT;
    if (length / layout.page_size >= PAGES_MAX)
        return SQLITE_TOOBIG;
    /* A cached page would bring its middle back. */
    sqlite3_db_release_memory(handle);
    return wipe_pages(file, layout, offset, MIN(length, *offset + STEP_BYTES));
}
