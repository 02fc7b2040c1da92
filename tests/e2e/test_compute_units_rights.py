"""Tasks that wait for a unit are under the rights that hold when they go out."""

import pytest

from copying import DERIVING, compute, wait_for_stall, wait_for_values
from deals import Deal, unique
from erasing import others
from homes import Estate
from units import Unit, wait_for_backlog


def copy_by_units(deal):
    """The contract, and the consumer's process on it."""
    study = deal.agree(history="all", rights=DERIVING)
    return study, compute(deal.consumer, {"input": study, "function": "copy", "deadline": "1h"})


def unit_of(party, **options):
    return Unit(party.hub, "u", ["copy"], party.login, **options)


def copy(reading):
    return {"result": {"temp": reading.get("temp")}}


def test_a_withdrawal_takes_back_the_tasks_that_wait(shared_hub):
    estate = Estate(shared_hub)
    leaving = estate.consent(estate.house("a"), "temp")
    estate.consent(estate.house("b"), "temp")
    _, output = copy_by_units(estate)
    for day, device in enumerate("abab", 1):
        estate.post(device, others(day))
    wait_for_backlog(shared_hub, 4, estate.consumer.token)
    estate.withdraw(leaving)

    with unit_of(estate.consumer).serve(copy) as unit:
        wait_for_values(estate.consumer, output, [["b", 22], ["b", 24]], "temp")
    assert [reading["device"] for reading, _ in unit.served] == ["b", "b"]


def test_a_task_that_is_out_may_end_and_the_rest_are_as_the_new_terms_show_them(shared_hub):
    deal = Deal(shared_hub)
    study, output = copy_by_units(deal)
    with unit_of(deal.consumer, concurrency=2) as unit:
        deal.post("a", *map(others, range(1, 5)))
        slow, failing = unit.task(), unit.task()
        deal.agree(study, history="all", rights=DERIVING, fields=["energy"])
        unit.answer(failing, error="not now")
        unit.answer(slow, **copy(slow["reading"]))
        unit.serve(copy)
        wait_for_values(deal.consumer, output, [["a", 21]] + 3 * [["a", None]], "temp")
    assert ["temp" in reading for reading, _ in unit.served] == 3 * [False]


@pytest.mark.parametrize("by_policy", [False, True])
def test_no_task_goes_out_while_its_input_may_not_be_read(shared_hub, by_policy):
    deal = Deal(shared_hub)
    provider, consumer = deal.provider, deal.consumer
    study, output = copy_by_units(deal)
    deal.post("a", others(1), others(2))
    wait_for_backlog(shared_hub, 2, consumer.token)
    policy = f"/v1/policies/{unique('no')}"
    if by_policy:
        deny = {"effect": "deny", "parties": consumer.name, "actions": "query"}
        provider.succeed("PUT", policy, deny | {"resources": f"stream/{deal.stream}"})
    else:
        provider.do("suspend", study)

    with unit_of(consumer) as unit:
        wait_for_stall(consumer, output, "the policy" if by_policy else "is suspended")
        assert unit.has_had_no_task()
        if by_policy:
            provider.succeed("DELETE", policy)
        else:
            provider.do("resume", study)
        unit.serve(copy)
        wait_for_values(consumer, output, [["a", 21], ["a", 22]], "temp")
