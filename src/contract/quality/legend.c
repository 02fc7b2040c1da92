#include "contract/quality/legend.h"

#include <stdlib.h>

void legend_free(struct legend *legend)
{
    for (size_t i = 0; legend->pages && i < legend->charter.stream_count; i++) {
        gauge_names_release(legend->pages[i].names);
        free(legend->pages[i].is_seen);
    }
    free(legend->pages);
    document_release((struct document *)legend->charter.document);
}

/* Few readers of JSON take a NUL in a key, so it is spelled as in a topic. */
static void append_device(struct buffer *name, struct slice device)
{
    const char *joint = "";
    for (struct slice part; slice_split(&device, '\0', &part); joint = "%00") {
        buffer_append_text(name, joint);
        buffer_append_slice(name, part);
    }
}

enum legend_entry legend_name(const struct legend *legend, uint64_t stream, size_t slot,
                              struct buffer *name)
{
    const struct charter *charter = &legend->charter;
    size_t index = 0;
    while (index < charter->stream_count && charter_subject(charter, index).stream != stream)
        index++;
    if (index == charter->stream_count || !legend->pages ||
        slot >= legend->pages[index].names->count)
        return LEGEND_HIDDEN;
    const struct legend_page *page = &legend->pages[index];
    const struct view *view = charter_subject(charter, index).view;
    struct slice device = page->names->each[slot];
    if (slot == GAUGE_SLOT_OF_OTHERS ? view_picks_devices(view)
                                     : !view_may_show_device(view, device))
        return LEGEND_HIDDEN;
    if (slot == GAUGE_SLOT_OF_OTHERS || (page->is_seen && !page->is_seen[slot])) {
        buffer_append_text(name, view->stream_name);
        return LEGEND_OTHERS;
    }
    if (charter->names_several)
        buffer_printf(name, "%s/", view->stream_name);
    char room[VIEW_PSEUDONYM_SIZE];
    append_device(name, view_name_device(view, device, room));
    return LEGEND_DEVICE;
}
