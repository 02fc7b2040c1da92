#include "lake/rollup/place.h"

#include "base/memory.h"

/* Not just any: a LoRaWAN message, for one, has the locations of the gateways that heard it. */
static const char *const prefixes[] = {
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
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t lat = find_number(schema, slice_of(prefixes[i]), latitudes);
        size_t lon = lat ? find_number(schema, slice_of(prefixes[i]), longitudes) : 0;
        if (lon)
            return (struct place_columns){true, lat, lon};
    }
    return (struct place_columns){0};
}
