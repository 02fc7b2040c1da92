#include "refine/file/parcel.h"

#define PARCEL_BYTES_MAX (4 * MIB)

int parcel_fill(struct parcel *parcel, struct import *import, struct error *err)
{
    parcel->count = parcel->lines.length = parcel->notes.length = 0;
    int result = 1;
    struct import_row row;
    while (parcel->count < PARCEL_ROWS_MAX && parcel->lines.length < PARCEL_BYTES_MAX &&
           (result = import_next(import, &row, err)) > 0) {
        if (row.kind == IMPORT_READING) {
            buffer_append_slice(&parcel->lines, row.json);
            buffer_append_byte(&parcel->lines, '\n');
        }
        buffer_append_slice(&parcel->notes, row.note);
        ARRAY_PUSH(parcel->rows, parcel->count, parcel->capacity, row);
    }
    /* The buffers have stopped moving. */
    const char *json = buffer_slice(&parcel->lines).data;
    const char *note = buffer_slice(&parcel->notes).data;
    for (struct import_row *each = parcel->rows; each && each < parcel->rows + parcel->count;
         each++) {
        each->json = (struct slice){json, each->kind == IMPORT_READING ? each->json.length : 0};
        each->note.data = note;
        json += each->json.length + (each->kind == IMPORT_READING);
        note += each->note.length;
    }
    return result < 0 ? -1 : parcel->count > 0;
}

void parcel_free(struct parcel *parcel)
{
    free(parcel->rows);
    buffer_free(&parcel->lines);
    buffer_free(&parcel->notes);
}
