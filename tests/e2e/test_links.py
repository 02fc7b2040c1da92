"""Links between Weirs."""

from linking import link
from wire import Client


def test_messages_cross_both_ways(hubs):
    depot, office = hubs("depot", "office")
    made = link(depot, office, out=["depot/#"], in_=["orders/#"])
    with Client(depot) as near, Client(office) as far:
        near.subscribe("orders/#")
        far.subscribe("depot/#")
        near.publish("depot/door", "open")
        far.publish("orders/1", "ten")
        assert far.receive().payload == b"open"
        assert near.receive().payload == b"ten"
    status = made.drained().status
    assert (status["protocol"], status["hub"]) == ("Weir", "office")
    assert (status["sent"], status["received"]) == (1, 1)
