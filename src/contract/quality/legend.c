#include "contract/quality/legend.h"

#include "base/memory.h"

void legend_add_page(struct legend *legend, size_t index, struct gauge *gauge, bool *is_seen)
{
    struct legend_page *page = &legend->pages[index];
    *page = (struct legend_page){.names = gauge_names(gauge), .is_sealed = gauge->is_sealed};
    page->is_seen = is_seen;
    legend->is_personal |= gauge->is_sealed || gauge_has_purpose(gauge);
    if (!gauge_has_purpose(gauge))
        return;
    page->grants = gauge->grants ? grants_retain(gauge->grants) : NULL;
    page->stints = memory_new(gauge->device_count, sizeof *page->stints);
    memcpy(page->stints, gauge->stints, gauge->device_count * sizeof *page->stints);
    const struct view *view = charter_subject(&legend->charter, index).view;
    for (size_t i = 0; i < view->schema->count; i++)
        page->options |= view->masks[i].needs;
}

void legend_free(struct legend *legend)
{
    for (size_t i = 0; legend->pages && i < legend->charter.stream_count; i++) {
        gauge_names_release(legend->pages[i].names);
        free(legend->pages[i].is_seen);
        grants_release(legend->pages[i].grants);
        free(legend->pages[i].stints);
    }
    free(legend->pages);
    charter_release(&legend->charter);
}

/* NULL if the contract does not measure with that gauge now, or the slot is unknown. */
static const struct legend_page *find_page(const struct legend *legend, uint64_t gauge, size_t slot)
{
    for (size_t i = 0; legend->pages && i < legend->charter.stream_count; i++)
        if (charter_subject(&legend->charter, i).gauge == gauge)
            return slot < legend->pages[i].names->count ? &legend->pages[i] : NULL;
    return NULL;
}

/* What was counted under another purpose, or before the stream was personal, has no consent. */
enum clearance legend_clear(const struct legend *legend, uint64_t gauge, size_t slot, int64_t from,
                            int64_t until)
{
    if (!legend->is_personal)
        return gauge < RIDER_GAUGE_MIN ? CLEARED_ALL : CLEARED_NOTHING;
    const struct legend_page *page = find_page(legend, gauge, slot);
    if (!page || page->is_sealed || (page->stints && !page->grants))
        return CLEARED_NOTHING;
    if (!page->stints)
        return CLEARED_ALL;
    return stint_clear(&page->stints[slot].stint,
                       grants_find(page->grants, page->names->each[slot]), page->options, from,
                       until);
}

/* Few readers of JSON take a NUL in a key, so it is spelled as in a topic. */
void legend_spell(struct buffer *name, const char *stream, struct slice device)
{
    if (stream)
        buffer_printf(name, "%s/", stream);
    const char *joint = "";
    for (struct slice part; slice_split(&device, '\0', &part); joint = "%00") {
        buffer_append_text(name, joint);
        buffer_append_slice(name, part);
    }
}

enum legend_entry legend_name(const struct legend *legend, uint64_t gauge, size_t slot,
                              struct buffer *name)
{
    const struct charter *charter = &legend->charter;
    const struct legend_page *page = find_page(legend, gauge, slot);
    if (!page)
        return LEGEND_HIDDEN;
    const struct view *view = charter_subject(charter, (size_t)(page - legend->pages)).view;
    struct slice device = page->names->each[slot];
    if (slot == GAUGE_SLOT_OF_OTHERS ? view_picks_devices(view)
                                     : !view_may_show_device(view, device))
        return LEGEND_HIDDEN;
    if (slot == GAUGE_SLOT_OF_OTHERS || (page->is_seen && !page->is_seen[slot])) {
        buffer_append_text(name, view->stream_name);
        return LEGEND_OTHERS;
    }
    char room[VIEW_PSEUDONYM_SIZE];
    legend_spell(name, charter->names_several ? view->stream_name : NULL,
                 view_name_device(view, device, room));
    return LEGEND_DEVICE;
}
