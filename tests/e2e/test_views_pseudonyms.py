"""Queries that pick devices by their pseudonyms, and what no contract's table may have."""

import pytest

from deals import Deal
from homes import Estate

FLATS = [f"flat{number}" for number in range(6)]


def reading(number):
    return {"ts": f"2026-03-0{number + 1}T12:00:00Z", "energy": number, "note": "undeclared"}


def fill_a_file_each(deal, flats):
    for number, flat in enumerate(flats):
        deal.post(flat, reading(number))
        deal.hub.flush()


def test_a_pseudonym_under_consent_reads_only_its_devices_files(hub):
    estate = Estate(hub, {"anonymised": ["device"]})
    fill_a_file_each(estate, FLATS[:3])
    subjects = [estate.consent(estate.house(flat)) for flat in FLATS[:3]]
    study = estate.agree()
    listing = estate.agree(devices=FLATS[:2])
    [[pseudonym]] = estate.consumer.sql(f"SELECT device FROM {study} WHERE energy = 1")
    [[listed]] = estate.consumer.sql(f"SELECT device FROM {listing} WHERE energy = 1")
    min((hub.data / "lake" / estate.stream).glob("*.parquet")).write_bytes(b"")

    def energies(table, device):
        return estate.consumer.sql(f"SELECT energy FROM {table} WHERE device = '{device}'")

    assert energies(study, pseudonym) == energies(listing, listed) == [[1]]
    assert energies(study, FLATS[1]) == energies(study, listed) == []
    days = f"SELECT energy_last FROM {study}_day WHERE device IN ('{pseudonym}', 'none')"
    assert estate.consumer.sql(days) == [[1]]
    estate.withdraw(subjects[1])
    assert energies(study, pseudonym) == energies(listing, listed) == []


@pytest.mark.parametrize("devices", [None, FLATS])
def test_files_come_by_age_however_the_real_names_in_them_compare(hub, devices):
    deal = Deal(hub)
    fill_a_file_each(deal, FLATS)
    study = deal.agree(pseudonymise=True, history="all", devices=devices)
    assert deal.consumer.sql(f"SELECT energy FROM {study}") == [[n] for n in range(len(FLATS))]


def test_no_contract_gets_the_undeclared_values(shared_hub):
    deal = Deal(shared_hub, fields={"energy": "float", "_extra": "text"})
    deal.post("a", reading(0))
    assert "undeclared" in str(deal.provider.sql(f"SELECT _extra FROM {deal.stream}"))
    assert deal.provider.put("extra", **deal.terms(where="_extra is null")).status == 400
    document = {"topic": deal.topic("{device}"), "fields": {"more": "json"}}
    assert deal.provider.request("PUT", f"/v1/streams/{deal.stream}", document).status == 400
    shown = deal.consumer.sql(f"FROM {deal.agree(history='all')}")
    assert (len(shown), "undeclared" in str(shown)) == (1, False)
