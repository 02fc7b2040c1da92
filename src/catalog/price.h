/* What an offer asks and a contract agrees. Money is decimal, and never passes through a binary
 * fraction on its way to a statement. */
#pragma once

#include "catalog/keys.h"

/* Amounts count in billionths of the currency. */
#define PRICE_DECIMALS 9

/* These values are on disk. */
enum price_basis {
    PRICE_PER_PERIOD, /* the contract's, once */
    PRICE_PER_DAY,
    PRICE_PER_MONTH,
    PRICE_PER_MESSAGE,
    PRICE_PER_MEGABYTE,
};

/* As documents spell them. Ends with NULL. */
extern const char *const price_basis_names[];

/* A zeroed price is free of charge, in no currency. */
struct price {
    int64_t amount;
    char currency[4];
    enum price_basis per;
};

/* Reads the key "price" of `object`, which may lack it. */
int price_parse(struct price *price, const json_t *object, struct error *err);
bool price_equal(const struct price *a, const struct price *b);
