"""Who may rate a stream, and what ratings recommend."""

from deals import Deal, Party, from_now


def rate(party, stream, stars):
    return party.request("PUT", f"/v1/offers/{stream}/rating", {"stars": stars})


def test_only_a_consumer_whose_contract_has_started_may_rate(shared_hub):
    deal = Deal(shared_hub)
    consumer, stream = deal.consumer, deal.stream
    assert rate(consumer, stream, 5).status == 403
    deal.propose()
    later = deal.agree(period={"from": from_now(3600)})
    assert "has started" in rate(consumer, stream, 5).detail
    consumer.do("terminate", later)
    assert rate(consumer, stream, 5).status == 403

    consumer.do("terminate", deal.agree())
    assert rate(consumer, stream, 5).json == {"average": 5, "count": 1, "yours": 5}
    assert "its own stream" in rate(deal.provider, stream, 5).detail
    assert shared_hub.request("PUT", f"/v1/offers/{stream}/rating", {"stars": 1}).status == 403
    for stars in (0, 6, 2.5, "3", None):
        assert rate(consumer, stream, stars).status == 400

    deal.declare(offer=None)
    assert rate(Party.add(shared_hub, "stranger"), stream, 1).status == 404
    assert rate(consumer, stream, 4).json["yours"] == 4


def test_a_party_has_one_rating_which_it_can_change_and_a_crash_keeps(hub):
    def rating():
        return hub.succeed("GET", f"/v1/offers/{deal.stream}").json["rating"]

    deal = Deal(hub)
    for stars in ((1, 5), (2,)):
        deal.consumer = Party.add(hub, "consumer")
        deal.agree()
        said = [deal.consumer.run("rate", deal.stream, each).stdout for each in stars]
    assert said == [f"{deal.stream} now has 3.5 stars, from 2 ratings\n"]
    deal.consumer.run("rate", deal.stream, "6", status=2)
    hub.crash_and_restart()
    assert rating() == {"average": 3.5, "count": 2, "yours": None}


def test_recommendations_come_from_the_alike_then_tags_then_top_ratings(hub):
    deal = Deal(hub)
    tags = {"heat": ["Energy"], "noise": ["sound"], "power": ["energy"], "din": ["sound"]}
    for name in ("heat", "noise", "power", "din", "air", "rain", "dust"):
        deal.declare(name, offer={"tags": tags.get(name, [])})
    me, twin, opposite, newcomer = (Party.add(hub, "buyer") for _ in range(4))
    opinions = [
        (me, {"heat": 5, "noise": 1}),
        (twin, {"heat": 5, "noise": 2, "air": 4, "dust": 2}),
        (opposite, {"heat": 1, "noise": 5, "air": 1, "rain": 5, "dust": 5}),
    ]
    for deal.consumer, stars in opinions:
        for stream, count in stars.items():
            deal.agree(stream=stream)
            assert rate(deal.consumer, stream, count).status == 200

    def recommended(party):
        reply = party.succeed("GET", "/v1/recommendations")
        assert b"buyer" not in reply.body
        return [(item["name"], item["basis"]) for item in reply.json["items"]]

    assert recommended(me) == [("air", "alike"), ("power", "tags"), ("rain", "top")]
    assert recommended(newcomer) == [("rain", "top"), ("heat", "top"), ("dust", "top")]
    assert recommended(deal.provider) == []
    table = me.run("offers", "--recommended").stdout
    assert "as you do give it 4.0 stars" in table and "also tagged energy" in table

    deal.consumer = me
    deal.agree(stream="air")
    deal.declare("rain", offer=None)
    assert recommended(me) == [("power", "tags")]
