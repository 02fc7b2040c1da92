"""Terms and edits that would quietly do something other than what was meant."""

import pytest

from deals import Deal, unique

CONVERTED = {"unit": "degF", "convert": "degC"}


def redeclare(deal, **keys):
    return deal.provider.request("PUT", f"/v1/streams/{deal.stream}", keys)


@pytest.mark.parametrize(
    ("agreed", "edited", "is_taken"),
    [
        (CONVERTED, {"unit": "degF"}, False),
        (CONVERTED, {}, False),
        (CONVERTED, {"unit": "degF", "convert": "K"}, False),
        ({}, CONVERTED, False),
        ({"unit": "furlongs"}, {"unit": "leagues"}, False),
        (CONVERTED, {"unit": "K", "convert": "Cel", "max": 400}, True),
        (CONVERTED, {"unit": "celsius"}, True),
        ({"unit": "degC"}, {}, True),
        ({}, {"unit": "degC"}, True),
    ],
)
def test_a_shared_field_keeps_its_unit(shared_hub, agreed, edited, is_taken):
    deal = Deal(shared_hub, fields={"temp": agreed, "other": CONVERTED})
    name = deal.agree(fields=["temp"])
    fields = {"temp": edited, "other": {"unit": "K"}}
    reply = redeclare(deal, fields=fields)
    assert reply.status == (200 if is_taken else 409)
    if not is_taken:
        assert name in reply.detail and '"temp"' in reply.detail
        deal.provider.do("terminate", name)
        assert redeclare(deal, fields=fields).status == 200


def test_a_promised_age_keeps_the_time_that_it_is_measured_by(shared_hub):
    deal = Deal(shared_hub, time="sent", fields={"temp": "float"})
    deal.agree(quality={"age": "10s"})
    refusal = redeclare(deal, time="nothing", fields={"temp": "float"})
    assert (refusal.status, '"sent"' in refusal.detail) == (409, True)
    assert redeclare(deal, time=["sent", "at"], fields={"temp": "float"}).status == 200


def test_a_where_cannot_leave_out_a_device_by_a_name_that_it_is_not_shown(shared_hub):
    deal = Deal(shared_hub)
    terms = deal.terms(pseudonymise=True, where="device != 'flat3'")
    reply = deal.provider.put(unique("study"), **terms)
    assert (reply.status, '"devices"' in reply.detail) == (400, True)


def test_blank_filters_and_fractions_are_pointed_out(shared_hub):
    deal = Deal(shared_hub)
    name = deal.propose(devices=None, quality={"completeness": 0.98, "conformity": 98})
    assert deal.provider.status(name)["warnings"] == [
        '"devices" is blank, and so holds nothing back',
        '"completeness" is a percentage, so this promises only 0.98%',
    ]


def test_sql_says_why_a_side_has_no_table(shared_hub):
    deal = Deal(shared_hub)
    name = deal.agree()
    assert "preview" in shared_hub.query(f"FROM {name}", deal.provider.token).detail
    deal.provider.do("terminate", name)
    assert "has ended" in shared_hub.query(f"FROM {name}", deal.consumer.token).detail
