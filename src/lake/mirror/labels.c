#include "lake/mirror/labels.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"

static void write_value(struct buffer *out, enum column_type type, const struct scalar *value)
{
    char time[TIMESTAMP_SIZE];
    switch (type) {
    case COLUMN_FLOAT:
        text_append_number(out, value->cell.real);
        break;
    case COLUMN_INT:
        text_append_integer(out, value->cell.integer);
        break;
    case COLUMN_BOOL:
        buffer_append_text(out, value->cell.integer ? "true" : "false");
        break;
    case COLUMN_TIME:
        buffer_append(out, time, timestamp_format(value->cell.integer, time));
        break;
    default:
        buffer_append_slice(out, value->text);
    }
}

/* Takes the name. */
static void add_label(struct labels *labels, char *name, enum column_type type,
                      const struct scalar *value)
{
    struct buffer text = {0};
    write_value(&text, type, value);
    struct store_label label = {.value = {buffer_text(&text), text.length}};
    label.name = name;
    ARRAY_PUSH(labels->each, labels->count, labels->capacity, label);
}

struct labels labels_of(const struct lake_file *file)
{
    struct labels labels = {0};
    add_label(&labels, memory_copy_text("rows"), COLUMN_INT,
              &(struct scalar){.cell.integer = file->rows});
    for (const struct bounds *each = file->bounds; each < file->bounds + file->bounds_count;
         each++) {
        if (!each->known)
            continue;
        add_label(&labels, memory_printf("min-%s", each->column), each->type, &each->minimum);
        add_label(&labels, memory_printf("max-%s", each->column), each->type, &each->maximum);
    }
    return labels;
}

void labels_free(struct labels *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        free((char *)labels->each[i].name);
        free((char *)labels->each[i].value.data);
    }
    free(labels->each);
}
