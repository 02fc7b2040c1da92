#include "contract/meaning.h"

#include "contract/contract.h"

static const struct field *find_field(const struct stream_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (strcmp(spec->fields[i].name, name) == 0)
            return &spec->fields[i];
    return NULL;
}

/* `now` is NULL where the stream no longer declares the field. */
static bool is_stored_alike(const struct field *agreed, const struct field *now, bool is_inferred)
{
    if (!now && !is_inferred)
        return true;
    if (!now || !now->stored_unit)
        return !agreed->converts;
    return agreed->stored_unit ? strcmp(agreed->stored_unit, now->stored_unit) == 0
                               : !now->converts;
}

static int check_units(const struct stream_spec *copy, const struct stream_spec *spec,
                       struct error *err)
{
    for (const struct field *agreed = copy->fields; agreed < copy->fields + copy->field_count;
         agreed++)
        if (!is_stored_alike(agreed, find_field(spec, agreed->name), spec->infers_fields))
            return error_set(err, ERROR_CONFLICT,
                             "it shares \"%s\" %s%.100s, and would get another unit: keep that one "
                             "by \"convert\", or give the field a new name",
                             agreed->name, agreed->stored_unit ? "in " : "as it is sent",
                             agreed->stored_unit ? agreed->stored_unit : "");
    return 0;
}

/* A reading whose time is not found has that of its arrival, and so no age. */
static int check_time(const struct quality_terms *quality, const struct sources *before,
                      const struct sources *now, struct error *err)
{
    if (!quality->is_promised[QUALITY_AGE] && !quality->is_promised[QUALITY_CURRENCY])
        return 0;
    for (size_t i = 0; before && i < before->count; i++)
        if (sources_find(now, slice_of(before->each[i].dotted)) < 0)
            return error_set(
                err, ERROR_CONFLICT,
                "it measures delays by \"%.100s\": keep that in the list \"time.from\"",
                before->each[i].path);
    return 0;
}

static int check_contract(const struct contract *contract, const struct document *before,
                          const struct stream_spec *spec, struct error *err)
{
    const struct contract_revision *agreed = contract->agreed;
    const struct stream_spec *was = before->spec;
    for (size_t i = 0; i < agreed->terms.stream_count; i++)
        if (agreed->streams[i].view->stream == before->id &&
            (check_units(agreed->streams[i].spec, spec, err) < 0 ||
             check_time(&agreed->terms.quality, was->time_from, spec->time_from, err) < 0))
            return -1;
    return 0;
}

int meaning_check_stream(const struct snapshot *snapshot, const struct document *stream,
                         int64_t now, struct error *err)
{
    const struct document *before = snapshot_find(snapshot, &stream_kind, stream->name);
    const struct shelf *contracts = snapshot_shelf(snapshot, &contract_kind);
    for (size_t i = 0; before && i < contracts->count; i++) {
        const struct contract *contract = contracts->documents[i]->spec;
        if (contract->agreed && now < contract->ends &&
            check_contract(contract, before, stream->spec, err) < 0)
            return error_prefix(err, "the contract \"%s\" stands in the way",
                                contracts->documents[i]->name);
    }
    return 0;
}
