#include "catalog/price.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define WHOLE_DIGITS_MAX 9
/* A double holds any decimal of so many digits, so a number as written is recovered exactly. */
#define NUMBER_DIGITS_MAX 15

const char *const price_basis_names[] = {"period", "day", "month", "message", "megabyte", NULL};

static const struct key price_keys[] = {
    {"amount", KEY_NUMBER | KEY_TEXT, true},
    {"currency", KEY_TEXT, true},
    {"per", KEY_TEXT, true},
    {0},
};

static bool read_decimal(const char *text, int64_t *amount)
{
    size_t whole = strspn(text, "0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    size_t decimals = strspn(fraction, "0123456789");
    if (whole + decimals == 0 || whole > WHOLE_DIGITS_MAX || decimals > PRICE_DECIMALS ||
        fraction[decimals])
        return false;
    *amount = 0;
    for (size_t i = 0; i < whole; i++)
        *amount = *amount * 10 + (text[i] - '0');
    for (size_t i = 0; i < PRICE_DECIMALS; i++)
        *amount = *amount * 10 + (i < decimals ? fraction[i] - '0' : 0);
    return true;
}

static bool read_number(double number, int64_t *amount)
{
    char text[64];
    for (int decimals = 0; decimals <= PRICE_DECIMALS; decimals++) {
        int length = snprintf(text, sizeof text, "%.*f", decimals, number);
        if (length > NUMBER_DIGITS_MAX + 1)
            return false;
        if (strtod(text, NULL) == number)
            return read_decimal(text, amount);
    }
    return false;
}

static int parse_amount(struct price *price, const json_t *amount, struct error *err)
{
    if (json_is_string(amount) ? read_decimal(json_string_value(amount), &price->amount)
                               : read_number(json_number_value(amount), &price->amount))
        return 0;
    return error_set(err, ERROR_INVALID,
                     "\"amount\" must be a decimal such as 2.50, not negative, with at most %d "
                     "digits before the point and %d after; put more than %d digits in quotes",
                     WHOLE_DIGITS_MAX, PRICE_DECIMALS, NUMBER_DIGITS_MAX);
}

static int parse_currency(struct price *price, const char *code, struct error *err)
{
    size_t length = 0;
    for (; length < sizeof price->currency - 1 && isalpha((unsigned char)code[length]); length++)
        price->currency[length] = (char)toupper((unsigned char)code[length]);
    if (length == sizeof price->currency - 1 && !code[length])
        return 0;
    return error_set(err, ERROR_INVALID, "\"currency\" must be three letters, such as EUR");
}

int price_parse(struct price *price, const json_t *object, struct error *err)
{
    json_t *given = keys_get(object, "price");
    int basis = 0;
    *price = (struct price){0};
    if (given && (keys_check(given, price_keys, err) < 0 ||
                  parse_amount(price, keys_get(given, "amount"), err) < 0 ||
                  parse_currency(price, keys_get_text(given, "currency"), err) < 0 ||
                  keys_get_choice(given, "per", price_basis_names, &basis, err) < 0))
        return error_prefix(err, "price");
    price->per = basis;
    return 0;
}

bool price_equal(const struct price *a, const struct price *b)
{
    return a->amount == b->amount && a->per == b->per && strcmp(a->currency, b->currency) == 0;
}
