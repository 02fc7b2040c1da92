"""The audit trail itself: its table, its chain, and its bounds."""

import json
import re
import resource
import shutil
from datetime import UTC, datetime

import pytest

from chain import add_parties, hash_of, rewrite, seal_of, store, stored_entries
from deals import Deal, Party
from hub import ANY_PORTS, wait_until, weir


def verify(hub, *words, status=0):
    return weir("audit", "verify", "--data", hub.data, *words, status=status).stdout


def head_of(hub):
    return re.search(r"head: (\d+:\w{64})", verify(hub))[1]


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def stopped(hub):
    """A hub whose trail has ten entries."""
    add_parties(hub, 8)
    return hub.stop()


def test_each_party_sees_what_concerns_its_data_and_what_it_did(hub):
    deal = Deal(hub)
    other = Party.add(hub, "other")
    deal.post("a", {"temp": 1})
    name = deal.agree()
    deal.consumer.sql(f"FROM {name}")
    deal.provider.sql(f"FROM {deal.stream}")

    def reads(token):
        wanted = "action = 'query' AND resource SIMILAR TO '(stream|contract)/.*'"
        return hub.sql(f"SELECT party, resource, outcome FROM audit WHERE {wanted}", token)

    by_consumer = [deal.consumer.name, f"contract/{name}", "ok"]
    by_provider = [deal.provider.name, f"stream/{deal.stream}", "ok"]
    assert reads(deal.consumer.token) == [by_consumer]
    assert reads(deal.provider.token) == reads(hub.token) == [by_consumer, by_provider]
    assert reads(other.token) == []
    assert other.sql("SELECT count(*) FROM audit WHERE action = 'hub.start'") == [[0]]

    columns = [row[0] for row in hub.sql("DESCRIBE audit")]
    assert columns == ["ts", "party", "action", "resource", "outcome", "detail"]
    detail = json.loads(deal.consumer.sql("SELECT detail FROM audit WHERE action = 'query'")[0][0])
    assert detail["sql"] == f"FROM {name}" and detail["from"].startswith("127.0.0.1")
    [entry] = [each for each in stored_entries(hub.stop()) if each["number"] == detail["entry"]]
    assert entry["resource"] == f"contract/{name}"


def test_a_long_trail_is_read_by_time_and_in_little_memory(stopped):
    count, start = 30_000, 1_700_000_000
    model = stored_entries(stopped)[1] | {"detail": json.dumps({"pad": "x" * 1500})}
    rewrite(stopped, (model | {"time": (start + i) * 10**6} for i in range(count)))
    hub = stopped.start("--audit-age", "36500d")
    hub.sql("FROM audit WHERE ts < '2000-01-01'")
    before = hub.peak_memory()
    assert hub.value("SELECT count(*) FROM audit WHERE detail LIKE '%xxx%'") == count
    assert hub.is_sanitized or hub.peak_memory() - before < 16 << 20

    first, last = (datetime.fromtimestamp(start + i, UTC) for i in (500, 1600))
    numbers = f"SELECT (detail->>'entry')::INT FROM audit WHERE ts > '{first}' AND ts <= '{last}'"
    assert hub.sql(numbers) == [[number] for number in range(502, 1602)]
    assert verify(hub).startswith("intact: entries 1 to ")


def test_an_outsider_can_check_the_chain(stopped):
    entries = stored_entries(stopped)
    assert [entry["action"] for entry in entries] == ["hub.start", *["write"] * 8, "hub.stop"]
    previous = bytes(32)
    for entry in entries:
        assert (entry["previous"], entry["seal"]) == (previous, seal_of(entry))
        previous = hash_of(entry)
        assert entry["hash"] == previous
    before = contents(stopped.data)
    assert verify(stopped) == f"intact: entries 1 to 10\nhead: 10:{previous.hex()}\n"
    assert contents(stopped.data) == before


def test_what_was_answered_survives_a_crash(hub):
    add_parties(hub, 3)
    hub.kill()
    before = contents(hub.data)
    assert verify(hub).startswith("intact: entries 1 to 4\n")
    assert contents(hub.data) == before
    assert hub.start().succeed("GET", "/v1/audit/verify").json["intact"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("UPDATE entries SET who = 'eve' WHERE number = 4", "entry 4 has been altered"),
        ("UPDATE entries SET detail = '' WHERE number = 1", "detail of entry 1 has been altered"),
        ("DELETE FROM entries WHERE number = 5", "entry 5 is missing"),
        ("DELETE FROM entries WHERE number < 3", "entries 1 to 2 are missing"),
        ("DELETE FROM entries WHERE number > 7", "entries 8 to 10 are missing"),
        ("DELETE FROM entries", "entries 1 to 10 are missing"),
    ],
)
def test_a_fault_is_named_and_a_restart_does_not_hide_it(stopped, change, fault):
    with store(stopped) as database:
        database.execute(change)
    found = verify(stopped, status=1)
    assert found.endswith(f"{fault}\n") and found.count("\n") == 1
    assert verify(stopped.start(), status=1) == found
    assert verify(stopped.stop(), status=1) == found


def test_an_entry_with_a_new_hash_is_given_away_by_the_next(stopped):
    entry = stored_entries(stopped)[3] | {"who": "eve"}
    with store(stopped) as database:
        change = "UPDATE entries SET who = 'eve', hash = ? WHERE number = 4"
        database.execute(change, [hash_of(entry)])
    assert verify(stopped, status=1) == "entry 4 is not the one that entry 5 followed\n"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("audit.db", "audit.db is missing", "entries 1 to 10 are missing"),
        ("audit.head", "audit.head is missing", "audit.head was missing"),
    ],
)
def test_a_removed_file_is_missed(stopped, name, before, after):
    (stopped.data / name).unlink()
    assert before in verify(stopped, status=1)
    assert after in verify(stopped.start(), status=1)


def test_a_file_that_is_replaced_under_a_running_hub_is_noticed(hub):
    shutil.copy(hub.data / "audit.db", hub.data / "other")
    (hub.data / "other").replace(hub.data / "audit.db")
    assert "removed or replaced" in verify(hub, status=1)


def test_a_chain_that_was_made_anew_is_found_by_the_head_or_by_a_known_entry(stopped):
    known = head_of(stopped)
    assert "intact" in verify(stopped, "--known", known)
    entries = stored_entries(stopped)
    head = (stopped.data / "audit.head").read_text()

    rewrite(stopped, entries[:9])
    assert "intact" in verify(stopped)
    assert verify(stopped, "--known", known, status=1) == "entry 10 is missing\n"

    rewrite(stopped, [entries[1], *entries])
    (stopped.data / "audit.head").write_text(head)
    assert "entry 10 does not have the hash" in verify(stopped, status=1)
    assert "entry 10 was not the one" in verify(stopped.start(), status=1)
    assert "entry 10 does not have the given hash" in verify(stopped, "--known", known, status=1)


def test_slips_of_verify(hub, tmp_path):
    for known in ["", "7", "7:abc", f"0:{'0' * 64}", f"x:{'0' * 64}", f"7:{'g' * 64}"]:
        assert "a colon" in weir("audit", "verify", "--known", known, status=2).stderr
        assert hub.request("GET", f"/v1/audit/verify?known={known}").status == 400
    assert hub.request("GET", "/v1/audit/verify?knwon=1").status == 400
    assert hub.request("GET", "/v1/audit/verify", token=hub.add_party("uni")).status == 403
    assert "no audit trail" in weir("audit", "verify", "--data", tmp_path, status=1).stderr
    weir("audit", "verify", "--data", tmp_path / "absent", status=1)
    assert not (tmp_path / "absent").exists()


def test_a_newer_or_ruined_trail_is_refused_untouched(stopped):
    def assert_refused(cause):
        before = contents(stopped.data)
        assert cause in weir("serve", "--data", stopped.data, *ANY_PORTS, status=1).stderr
        result = weir("audit", "verify", "--data", stopped.data, status=1)
        assert cause in result.stdout + result.stderr
        assert contents(stopped.data) == before

    with store(stopped) as database:
        database.execute("PRAGMA user_version = 2")
    assert_refused("has audit format 2")
    (stopped.data / "audit.db").write_text("rubbish" * 1000)
    assert_refused("not a database")


def test_a_directory_from_before_the_trail_gets_one(stopped):
    for path in stopped.data.glob("audit.*"):
        path.unlink()
    assert verify(stopped.start()).startswith("intact: entries 1 to ")
    stopped.succeed("GET", "/v1/parties/p7")


def test_old_entries_go_and_the_rest_still_verify(stopped):
    entries = stored_entries(stopped)
    rewrite(stopped, [entry | {"time": 1} for entry in entries[:6]] + entries[6:])
    old = f"2:{stored_entries(stopped)[1]['hash'].hex()}"
    hub = stopped.start("--audit-age", "30d")
    trims = "SELECT detail->>'through' FROM audit WHERE action = 'audit.trim'"
    assert wait_until(lambda: hub.sql(trims)) == [["6"]]
    assert verify(hub).startswith("intact: entries 7 to ")
    assert "entry 2 has been trimmed" in verify(hub, "--known", old, status=1)


def test_a_flood_of_refusals_is_counted(hub):
    party = Party.add(hub, "uni")
    for number in range(800):
        assert hub.request("GET", f"/v1/streams/s{number}", token="wrong").status == 401
    assert party.request("GET", "/metrics").status == 403
    counts = "count(*), sum(coalesce((detail->>'count')::INT, 1))::INT"
    refusals = f"SELECT {counts} FROM audit WHERE outcome = 'refused' AND party "
    [[entries, total]] = hub.sql(refusals + "IS NULL")
    assert total == 800 and entries < 500
    assert hub.metric("audit_refusals_counted_total") > 300
    assert hub.sql(refusals + f"= '{party.name}'") == [[1, 1]]
    assert hub.request("GET", "/v1/streams", token="wrong").status == 401
    assert hub.restart().sql(refusals + "IS NULL")[0][1] == 801


def test_reads_go_on_while_the_trail_cannot_be_written_and_a_loss_is_told(hub):
    def limit_files(size):
        resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    reads = "SELECT count(*) FROM audit WHERE starts_with(detail->>'sql', 'FROM s')"
    hub.post("s", {"n": 1})
    limit_files(4096)
    assert hub.value("FROM s SELECT n") == 1
    assert hub.value(reads) == 1 and hub.metric("audit_waiting") > 0
    limit_files(resource.RLIM_INFINITY)
    wait_until(lambda: hub.metric("audit_waiting") == 0)

    limit_files(4096)
    for _ in range(3):
        hub.sql("FROM s")
    assert hub.crash_and_restart().value(reads) == 1
    wait_until(lambda: "entries that could not be kept: 3\n" in verify(hub))
