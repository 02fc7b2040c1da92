/* Amounts of money, as exact decimal text. Nothing is ever rounded. */
#pragma once

#include "catalog/price.h"

#define MONEY_SIZE 48

/* Writes the price's amount times `quantity`, with at least two decimals. The quantity counts bytes
 * if the price is by the megabyte, which is 1,000,000 of them. */
void money_format_cost(const struct price *price, uint64_t quantity, char text[MONEY_SIZE]);
/* The amount itself. */
void money_format_price(const struct price *price, char text[MONEY_SIZE]);
