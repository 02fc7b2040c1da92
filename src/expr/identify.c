/* A hash of what an expression says, apart from how it is written. Rules store these, and start a
 * window afresh when its hash changes. */
#include "base/buffer.h"
#include "expr/tree.h"

#include <ctype.h>
#include <xxhash.h>

static void describe(const struct node *node, struct buffer *out)
{
    if (node->kind != NODE_CONSTANT)
        for (const char *at = node->text; *at; at++)
            buffer_append_byte(out, (uint8_t)tolower((unsigned char)*at));
    buffer_append_byte(out, 0);
    buffer_append_byte(out, (uint8_t)node->value.type);
    if (node->value.type == EXPR_TEXT)
        buffer_append_sized(out, node->value.text);
    else if (node->value.type != EXPR_NULL)
        buffer_append_varint(out, (uint64_t)node->value.integer); /* or a float's bits */
    buffer_append_varint(out, node->count);
    for (size_t i = 0; i < node->count; i++)
        describe(node->operands[i], out);
}

uint64_t node_identify(const struct node *node)
{
    struct buffer description = {0};
    describe(node, &description);
    uint64_t identity = XXH3_64bits(description.data, description.length);
    buffer_free(&description);
    return identity;
}
