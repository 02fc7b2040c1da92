#include "contract/quality/judge.h"

#include "base/memory.h"

#include <math.h>

static const struct field *find_field(const struct stream_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (strcmp(spec->fields[i].name, name) == 0)
            return &spec->fields[i];
    return NULL;
}

static double as_stored(const struct field *sent, double value)
{
    return sent && isfinite(value) ? unit_convert(&sent->conversion, value) : value;
}

static bool lists(const struct field *field, const struct field *sent, const struct scalar *value)
{
    for (size_t i = 0; i < field->value_count; i++)
        if (sent ? as_stored(sent, field->values[i].cell.real) == value->cell.real
                 : scalar_compare(field->type, &field->values[i], value) == 0)
            return true;
    return field->value_count == 0;
}

/* Whether all that `other` lets pass, `field` does too. NULL lets everything pass. */
static bool allows_as_much(const struct field *field, const struct field *other)
{
    other = other ? other : &(const struct field){.minimum = -HUGE_VAL, .maximum = HUGE_VAL};
    if (field->minimum > other->minimum || field->maximum < other->maximum ||
        field->is_sent_whole > other->is_sent_whole)
        return false;
    for (size_t i = 0; i < other->value_count; i++)
        if (field->type != other->type || !lists(field, NULL, &other->values[i]))
            return false;
    return field->value_count == 0 || other->value_count > 0;
}

static void add_domain(struct judge *judge, const struct field *field, size_t column,
                       const struct checked_table *table)
{
    const struct field *live = find_field(table->spec, field->name);
    const struct field *sent = live && live->converts ? live : NULL;
    struct domain domain = {
        .field = field,
        .column = column,
        .needs = judge->needs[column],
        .has_other_type = table->schema->columns[column].type != field->type,
        .sent = sent,
        .minimum = as_stored(sent, field->minimum),
        .maximum = as_stored(sent, field->maximum),
    };
    if (domain.has_other_type || !allows_as_much(field, table->is_checked ? live : NULL))
        ARRAY_PUSH(judge->domains, judge->domain_count, judge->domain_capacity, domain);
}

static uint64_t needs_of(const struct view *view, const struct field *field)
{
    int column = view->masks ? schema_find(view->schema, field->name) : -1;
    return column < 0 ? 0 : view->masks[column].needs;
}

void judge_open(struct judge *judge, const struct stream_spec *agreed, const struct view *view,
                const struct checked_table *table)
{
    *judge = (struct judge){.is_agreed = memory_new(table->schema->count, sizeof(bool)),
                            .needs = memory_new(table->schema->count, sizeof(uint64_t))};
    for (size_t i = 0; i < agreed->field_count; i++) {
        const struct field *field = &agreed->fields[i];
        int found = schema_find(table->schema, field->name);
        size_t column = found < 0 ? SIZE_MAX : (size_t)found;
        uint64_t needs = needs_of(view, field);
        judge->all_needs |= needs & ~VIEW_NEEDS_TOO_MUCH;
        if (!field->is_optional)
            ARRAY_PUSH(judge->required, judge->required_count, judge->required_capacity,
                       ((struct requirement){column, needs}));
        if (found >= 0) {
            judge->is_agreed[column] = true;
            judge->needs[column] = needs;
            add_domain(judge, field, column, table);
        }
    }
}

void judge_close(struct judge *judge)
{
    free(judge->required);
    free(judge->is_agreed);
    free(judge->needs);
    free(judge->domains);
    *judge = (struct judge){0};
}

void judge_describe(struct buffer *out, const struct stream_spec *agreed)
{
    for (size_t i = 0; i < agreed->field_count; i++) {
        const struct field *field = &agreed->fields[i];
        buffer_append_sized(out, slice_of(field->name));
        buffer_printf(out, "%s %d %d %a %a %zu ", column_type_names[field->type],
                      field->is_optional, field->is_sent_whole, field->minimum, field->maximum,
                      field->value_count);
        for (size_t j = 0; j < field->value_count; j++) {
            buffer_append(out, &field->values[j].cell, sizeof(union cell));
            buffer_append_sized(out, field->values[j].text);
        }
    }
}

static bool requires(const struct judge *judge, size_t column)
{
    for (size_t i = 0; i < judge->required_count; i++)
        if (judge->required[i].column == column)
            return true;
    return false;
}

static bool is_as_strict(const struct judge *judge, const struct domain *domain)
{
    for (size_t i = 0; i < judge->domain_count; i++) {
        const struct domain *own = &judge->domains[i];
        if (own->column == domain->column && own->field->type == domain->field->type &&
            allows_as_much(domain->field, own->field))
            return true;
    }
    return false;
}

void judge_include(struct judge *all, const struct judge *judge)
{
    for (size_t i = 0; i < judge->required_count; i++)
        if (!requires(all, judge->required[i].column))
            ARRAY_PUSH(all->required, all->required_count, all->required_capacity,
                       judge->required[i]);
    for (size_t i = 0; i < judge->domain_count; i++)
        if (!is_as_strict(all, &judge->domains[i]))
            ARRAY_PUSH(all->domains, all->domain_count, all->domain_capacity, judge->domains[i]);
}

static bool was_whole(const struct field *sent, double stored)
{
    if (!sent)
        return stored == round(stored);
    const struct unit_conversion *conversion = &sent->conversion;
    double nearest =
        round((stored * conversion->divisor - conversion->offset) / conversion->factor);
    return as_stored(sent, nearest) == stored;
}

static bool is_outside(const struct domain *domain, const struct batch *readings, size_t row)
{
    const struct field *field = domain->field;
    if (!batch_has(readings, domain->column, row))
        return false;
    if (domain->has_other_type)
        return true;
    struct scalar value = {.cell = batch_cell(readings, domain->column, row)};
    if (field->type == COLUMN_TEXT)
        value.text = batch_text(readings, domain->column, row);
    if (column_type_is_number(field->type)) {
        double number = field->type == COLUMN_INT ? (double)value.cell.integer : value.cell.real;
        if (number < domain->minimum || number > domain->maximum ||
            (field->is_sent_whole && !was_whole(domain->sent, number)))
            return true;
    }
    return !lists(field, domain->sent, &value);
}

void judge_find_suspects(const struct judge *all, const struct batch *readings, size_t first,
                         size_t end, bool *is_suspect)
{
    for (size_t i = 0; i < all->required_count; i++) {
        size_t column = all->required[i].column;
        if (batch_has_column(readings, column) &&
            !memchr(readings->columns[column].present + first, false, end - first))
            continue;
        for (size_t row = first; row < end; row++)
            is_suspect[row] |= !batch_has(readings, column, row);
    }
    for (size_t i = 0; i < all->domain_count; i++)
        for (size_t row = first; row < end; row++)
            is_suspect[row] |= is_outside(&all->domains[i], readings, row);
}

static bool was_sent(const struct message *message, size_t column)
{
    for (size_t i = 0; i < message->blank_count; i++)
        if (message->blanks[i].column == column)
            return true;
    return batch_has(message->batch, column, message->row);
}

static bool withholds(const struct message *message, uint64_t needs)
{
    return message->grant && (needs & ~message->grant->agreed);
}

bool judge_is_complete(const struct judge *judge, const struct message *message)
{
    for (size_t i = 0; i < judge->required_count; i++)
        if (!was_sent(message, judge->required[i].column) &&
            !withholds(message, judge->required[i].needs))
            return false;
    return !message->is_unreadable;
}

bool judge_conforms(const struct judge *judge, const struct message *message)
{
    /* A reject does not say which value was at fault, and it may be one that is withheld. */
    if (message->is_rejected)
        return !message->is_unreadable && withholds(message, judge->all_needs);
    for (size_t i = 0; i < message->blank_count; i++) {
        size_t column = message->blanks[i].column;
        if (judge->is_agreed[column] && !withholds(message, judge->needs[column]))
            return false;
    }
    for (size_t i = 0; i < judge->domain_count; i++)
        if (is_outside(&judge->domains[i], message->batch, message->row) &&
            !withholds(message, judge->domains[i].needs))
            return false;
    return true;
}
