#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "network/indicators/topology.h"

#define GRAPHML_NAMESPACE "http://graphml.graphdrawing.org/xmlns"

/* Each is a key of the topology's objects. */
static const struct {
    const char *element, *name, *type;
} attributes[] = {
    {"graph", "complete", "boolean"}, {"graph", "unreachable", "long"}, {"node", "name", "string"},
    {"node", "kind", "string"},       {"node", "answered", "boolean"},  {"edge", "name", "string"},
    {"edge", "connected", "boolean"},
};

/* XML 1.0 cannot hold most control characters, even as references. */
static void write_text(struct buffer *out, const json_t *text)
{
    struct slice rest = {json_string_value(text), json_string_length(text)};
    while (rest.length > 0) {
        int32_t code = 0;
        size_t length = text_decode_character(rest, &code);
        if (code > 0 && code < 0x80 && strchr("<>&\"\t\n\r", code))
            buffer_printf(out, "&#%d;", code);
        else
            text_encode_character(out,
                                  code < ' ' || code == 0xfffe || code == 0xffff ? 0xfffd : code);
        rest = slice_after(rest, length ? length : 1);
    }
}

static void write_data(struct buffer *out, const char *element, const json_t *object,
                       const char *indent)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const json_t *value = keys_get(object, attributes[i].name);
        if (!value || strcmp(attributes[i].element, element) != 0)
            continue;
        buffer_printf(out, "%s<data key=\"%s_%s\">", indent, element, attributes[i].name);
        if (json_is_string(value))
            write_text(out, value);
        else if (json_is_integer(value))
            text_append_integer(out, json_integer_value(value));
        else
            buffer_append_text(out, json_is_true(value) ? "true" : "false");
        buffer_append_text(out, "</data>\n");
    }
}

static void write_id(struct buffer *out, const char *attribute, const json_t *id)
{
    buffer_printf(out, " %s=\"", attribute);
    write_text(out, id);
    buffer_append_byte(out, '"');
}

static void write_head(struct buffer *out)
{
    buffer_append_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                            "<graphml xmlns=\"" GRAPHML_NAMESPACE "\"\n"
                            "    xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\"\n"
                            "    xsi:schemaLocation=\"" GRAPHML_NAMESPACE " " GRAPHML_NAMESPACE
                            "/1.0/graphml.xsd\">\n");
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        buffer_printf(out, "  <key id=\"%s_%s\" for=\"%s\" attr.name=\"%s\" attr.type=\"%s\"/>\n",
                      attributes[i].element, attributes[i].name, attributes[i].element,
                      attributes[i].name, attributes[i].type);
}

void topology_write_graphml(const json_t *topology, struct buffer *out)
{
    size_t i = 0;
    json_t *each = NULL;
    write_head(out);
    buffer_append_text(out, "  <graph id=\"hubs\" edgedefault=\"directed\">\n");
    write_data(out, "graph", topology, "    ");
    json_array_foreach(keys_get(topology, "hubs"), i, each) {
        buffer_append_text(out, "    <node");
        write_id(out, "id", keys_get(each, "id"));
        buffer_append_text(out, ">\n");
        write_data(out, "node", each, "      ");
        buffer_append_text(out, "    </node>\n");
    }
    json_array_foreach(keys_get(topology, "links"), i, each) {
        buffer_printf(out, "    <edge id=\"link%zu\"", i + 1);
        write_id(out, "source", keys_get(each, "from"));
        write_id(out, "target", keys_get(each, "to"));
        buffer_append_text(out, ">\n");
        write_data(out, "edge", each, "      ");
        buffer_append_text(out, "    </edge>\n");
    }
    buffer_append_text(out, "  </graph>\n</graphml>\n");
}
