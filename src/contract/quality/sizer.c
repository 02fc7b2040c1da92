#include "contract/quality/sizer.h"

#include "base/memory.h"
#include "base/text.h"
#include "reading/render.h"

#define PSEUDONYM_BYTES (VIEW_PSEUDONYM_SIZE + 2) /* with its quotes */

void size_cache_forget(struct size_cache *cache)
{
    cache->first_row = SIZE_MAX;
}

void size_cache_free(struct size_cache *cache)
{
    free(cache->columns);
    buffer_free(&cache->scratch);
}

void sizer_open(struct sizer *sizer, const struct lens *lens)
{
    const struct schema *shown = lens->view->schema;
    struct buffer key = {0};
    const struct view_mask *masks = lens->view->masks;
    *sizer = (struct sizer){memory_new(shown->count, sizeof *sizer->sent), .view = lens->view,
                            .fixed_bytes = strlen("}")};
    for (size_t i = 0; i < shown->count; i++) {
        if ((i > READING_DEVICE && i < READING_FIRST_FIELD) || lens->columns[i] < 0)
            continue;
        key.length = 0;
        text_append_json_string(&key, slice_of(shown->columns[i].name));
        uint32_t key_bytes = (uint32_t)(key.length + strlen(",:"));
        struct view_mask mask = masks ? masks[i] : (struct view_mask){0};
        sizer->withholds |= mask.needs != 0;
        if (i == READING_DEVICE && lens->view->key)
            sizer->fixed_bytes += key_bytes + PSEUDONYM_BYTES;
        else
            sizer->sent[sizer->sent_count++] = (struct sent_column){
                (size_t)lens->columns[i], shown->columns[i].type, key_bytes, mask};
    }
    buffer_free(&key);
}

void sizer_close(struct sizer *sizer)
{
    free(sizer->sent);
    *sizer = (struct sizer){0};
}

/* With its key. That is the same in every view of a gauge, and so is a disguise. */
static const struct size_block *
size_column(struct size_cache *cache, const struct sent_column *sent, const struct batch *readings)
{
    if (sent->column >= cache->column_count) {
        free(cache->columns);
        cache->column_count = sent->column + 1;
        cache->columns = memory_new(cache->column_count, sizeof *cache->columns);
    }
    struct size_block *block = &cache->columns[sent->column];
    if (block->serial == cache->serial)
        return block;
    *block = (struct size_block){.serial = cache->serial};
    size_t count = MIN(readings->rows - cache->first_row, SIZER_BLOCK_ROWS);
    if (sent->mask.is_disguised)
        for (size_t i = 0; i < count; i++)
            block->bytes[i] =
                batch_has(readings, sent->column, cache->first_row + i) ? PSEUDONYM_BYTES : 0;
    else
        render_value_sizes(&cache->scratch, sent->type, readings, sent->column, cache->first_row,
                           count, block->bytes);
    for (size_t i = 0; i < SIZER_BLOCK_ROWS; i++)
        block->bytes[i] += block->bytes[i] ? sent->key_bytes : 0;
    return block;
}

static void take_off_withheld(struct sizer *sizer, struct size_cache *cache,
                              const struct batch *readings)
{
    size_t count = MIN(readings->rows - cache->first_row, SIZER_BLOCK_ROWS);
    for (size_t place = 0; place < count; place++) {
        size_t row = cache->first_row + place;
        const struct grant *grant =
            grant_at(grants_find(sizer->view->grants, batch_text(readings, READING_DEVICE, row)),
                     batch_cell(readings, READING_TS, row).integer);
        for (size_t i = 0; grant && i < sizer->sent_count; i++)
            if (sizer->sent[i].mask.needs & ~grant->agreed)
                sizer->rows.bytes[place] -=
                    size_column(cache, &sizer->sent[i], readings)->bytes[place];
    }
}

const uint32_t *sizer_measure(struct sizer *sizer, struct size_cache *cache,
                              const struct batch *readings, size_t row)
{
    size_t place = row % SIZER_BLOCK_ROWS;
    if (cache->first_row != row - place) {
        cache->first_row = row - place;
        cache->serial++;
    }
    if (sizer->rows.serial != cache->serial) {
        struct size_block rows = {.serial = cache->serial};
        for (size_t j = 0; j < SIZER_BLOCK_ROWS; j++)
            rows.bytes[j] = sizer->fixed_bytes;
        for (size_t i = 0; i < sizer->sent_count; i++) {
            const struct size_block *column = size_column(cache, &sizer->sent[i], readings);
            for (size_t j = 0; j < SIZER_BLOCK_ROWS; j++)
                rows.bytes[j] += column->bytes[j];
        }
        sizer->rows = rows;
        if (sizer->withholds)
            take_off_withheld(sizer, cache, readings);
    }
    return sizer->rows.bytes;
}
