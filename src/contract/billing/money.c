#include "contract/billing/money.h"

#define DECIMALS_MIN 2
#define MEGABYTE_DIGITS 6

/* Holds any amount times any quantity. */
__extension__ typedef unsigned __int128 product;

static void format_decimal(product value, int decimals, char text[MONEY_SIZE])
{
    for (; decimals > DECIMALS_MIN && value % 10 == 0; decimals--)
        value /= 10;
    char digits[MONEY_SIZE];
    int count = 0;
    for (; value > 0 || count <= decimals; value /= 10)
        digits[count++] = (char)('0' + (int)(value % 10));
    while (count > 0) {
        if (count == decimals)
            *text++ = '.';
        *text++ = digits[--count];
    }
    *text = '\0';
}

void money_format_cost(const struct price *price, uint64_t quantity, char text[MONEY_SIZE])
{
    int decimals = PRICE_DECIMALS + (price->per == PRICE_PER_MEGABYTE ? MEGABYTE_DIGITS : 0);
    format_decimal((product)price->amount * quantity, decimals, text);
}

void money_format_price(const struct price *price, char text[MONEY_SIZE])
{
    format_decimal((product)price->amount, PRICE_DECIMALS, text);
}
