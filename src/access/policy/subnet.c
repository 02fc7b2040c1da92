#include "access/policy/subnet.h"

#include "base/slice.h"

#include <arpa/inet.h>
#include <stdlib.h>

#define ALL_BITS 128
#define IPV4_BITS 32

/* Returns how many bits it was written with, or zero. */
static int read_address(struct slice text, struct subnet *subnet)
{
    char plain[INET6_ADDRSTRLEN] = "";
    if (text.length >= sizeof plain)
        return 0;
    memcpy(plain, text.data, text.length);
    *subnet = (struct subnet){{[10] = 0xff, [11] = 0xff}, ALL_BITS};
    if (inet_pton(AF_INET, plain, &subnet->bytes[12]) == 1)
        return IPV4_BITS;
    return inet_pton(AF_INET6, plain, subnet->bytes) == 1 ? ALL_BITS : 0;
}

static bool bit_of(const struct subnet *subnet, int bit)
{
    return subnet->bytes[bit / 8] & 0x80 >> bit % 8;
}

int subnet_parse(const char *text, struct subnet *subnet, struct error *err)
{
    size_t length = strcspn(text, "/");
    int width = read_address((struct slice){text, length}, subnet);
    if (width == 0)
        return error_set(err, ERROR_INVALID,
                         "it is not an IP address, or a range such as 10.0.0.0/8 or 2001:db8::/32");
    if (!text[length])
        return 0;
    const char *digits = text + length + 1;
    long bits = strtol(digits, NULL, 10);
    if (!*digits || digits[strspn(digits, "0123456789")] || bits > width)
        return error_set(err, ERROR_INVALID, "after the / must come a number from 0 to %d", width);
    subnet->bits = ALL_BITS - width + (int)bits;
    for (int bit = subnet->bits; bit < ALL_BITS; bit++)
        if (bit_of(subnet, bit))
            return error_set(err, ERROR_INVALID,
                             "a range is written with its first address, and this has bits set "
                             "after the first %ld",
                             bits);
    return 0;
}

bool subnet_of_peer(const char *text, struct subnet *peer)
{
    if (!text)
        return false;
    bool is_ipv4 = strchr(text, ':') == strrchr(text, ':');
    text += *text == '[';
    return read_address((struct slice){text, strcspn(text, is_ipv4 ? ":" : "%]")}, peer) > 0;
}

bool subnet_holds(const struct subnet *subnet, const struct subnet *peer)
{
    int whole = subnet->bits / 8;
    int rest = subnet->bits % 8;
    return memcmp(subnet->bytes, peer->bytes, (size_t)whole) == 0 &&
           (rest == 0 || (subnet->bytes[whole] ^ peer->bytes[whole]) >> (8 - rest) == 0);
}
