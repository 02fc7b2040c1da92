#include "lake/rollup/place.h"

#include "base/memory.h"

/* Not just any: a LoRaWAN message, for one, has the locations of the gateways that heard it. */
static const char *const prefixes[PLACE_PAIRS_MAX] = {
    "",     "location_", "position_",    "pos_",    "gps_",    "gnss_",
    "geo_", "coords_",   "coordinates_", "fields_", "object_", "uplink_message_decoded_payload_",
};

/* Zero, which is no field's index, if there is none. */
static size_t find_number(const struct schema *schema, struct slice prefix,
                          const char *const *words)
{
    for (; *words; words++) {
        for (size_t i = READING_FIRST_FIELD; i < schema->count; i++) {
            const char *name = schema->columns[i].name;
            if (column_type_is_number(schema->columns[i].type) &&
                strncmp(name, prefix.data, prefix.length) == 0 &&
                strcmp(name + prefix.length, *words) == 0)
                return i;
        }
    }
    return 0;
}

struct place_columns place_find(const struct schema *schema)
{
    static const char *const latitudes[] = {"lat", "latitude", NULL};
    static const char *const longitudes[] = {"lon", "lng", "long", "longitude", NULL};
    struct place_columns columns = {.schema = schema};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t lat = find_number(schema, slice_of(prefixes[i]), latitudes);
        size_t lon = lat ? find_number(schema, slice_of(prefixes[i]), longitudes) : 0;
        columns.pairs[columns.count].lat = lat;
        columns.pairs[columns.count].lon = lon;
        columns.count += lon != 0;
    }
    return columns;
}

bool place_read(const struct place_columns *columns, const struct batch *batch, size_t row,
                struct location *place)
{
    for (size_t i = 0; i < columns->count; i++) {
        size_t lat = columns->pairs[i].lat;
        size_t lon = columns->pairs[i].lon;
        if (!batch_has(batch, lat, row) || !batch_has(batch, lon, row))
            continue;
        place->lat = cell_number(batch_cell(batch, lat, row), columns->schema->columns[lat].type);
        place->lon = cell_number(batch_cell(batch, lon, row), columns->schema->columns[lon].type);
        return true;
    }
    return false;
}
