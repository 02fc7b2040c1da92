"""Subjects and consents from a CSV file."""

import pytest

from deals import from_now, unique
from homes import Estate

HEADING = "subject,stream,device,from,until,purpose,consent,fields"


class Register:
    """In its text, $s and $p stand for the stream and the purpose, and $r starts a subject."""

    def __init__(self, hub):
        self.estate = Estate(hub)
        self.prefix = unique("r") + "_"

    def fill(self, text):
        text = text.replace("$s", self.estate.stream).replace("$p", self.estate.purpose)
        return text.replace("$r", self.prefix)

    def post(self, text, query="", encoding="utf-8"):
        body = self.fill(text).encode(encoding)
        return self.estate.provider.request("POST", f"/v1/subjects{query}", body)

    def load(self, *lines, **options):
        reply = self.post("\n".join(lines), **options)
        assert reply.status == 200, reply.body
        return reply.json

    def state(self):
        """Each subject's tenancies, and the fields that it agrees to, or None."""
        provider = self.estate.provider
        state = {}
        for subject in provider.succeed("GET", "/v1/subjects").json["items"]:
            consent = provider.request("GET", self.estate.consent_path(subject["name"]))
            state[subject["name"].removeprefix(self.prefix)] = (
                [(d["device"], d.get("from"), d.get("until")) for d in subject["devices"]],
                consent.json["fields"] if consent.status == 200 else None,
            )
        return state


@pytest.fixture
def register(shared_hub):
    return Register(shared_hub)


CLEAN = f"""{HEADING}
$r1,$s,Flät 1,2026-01-31,2026-03-01,$p,yes,temp mode
$r2,$s,Flät 1,2026-03-01,,$p,no,
$r3,$s,2,,,$p,,
$r4,$s,3,,,$p,yes,
$r4,$s,4,,,$p,yes,
"""
LOADED = {
    "1": ([("Flät 1", "2026-01-31T00:00:00Z", "2026-03-01T00:00:00Z")], ["mode", "temp"]),
    "2": ([("Flät 1", "2026-03-01T00:00:00Z", None)], None),
    "3": ([("2", None, None)], None),
    "4": ([("3", None, None), ("4", None, None)], []),
}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", " ; ").replace("temp mode", "temp, mode"), "cp1252"),
        ("Residents,,\n,,\n" + CLEAN.replace(HEADING, HEADING.title()) + ",,,\n\n", "utf-8"),
        (CLEAN.replace("2026-01-31", "31.01.2026").replace("2026-03-01", "01.03.2026"), "utf-8"),
        (CLEAN.replace("2026-01-31", "1/31/2026").replace("2026-03-01", "3/1/2026"), "utf-8"),
        (CLEAN.replace("yes", "TRUE"), "utf-8"),
        (CLEAN.replace(HEADING, HEADING + ",Remarks").replace("mode\n", 'mode,"a\nb"\n'), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_loads_once(register, text, encoding):
    reply = register.load(text, encoding=encoding)
    assert (reply["subjects"]["created"], reply["consents"]["given"]) == (4, 2)
    assert register.state() == LOADED
    again = register.load(text, encoding=encoding)
    assert set(again["subjects"].values()) | set(again["consents"].values()) == {0}


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("$r9,$s,9,01/02/2026,,,,", 'line 7: from: "01/02/2026" is no time, or could be two'),
        ("$r9,$s,9,,,$p,perhaps,", 'line 7: consent: "perhaps"'),
        ("$r9,$s,9,,,$p,yes,temp,mode", "line 7: it has more cells"),
        ("$r9,$s,9,,,$p,yes,tmp", 'line 7: fields: "tmp"'),
        ("$r9,$s,9,,,other,yes,", 'line 7: there is no purpose "other"'),
        ("$r9,other,9,,,,,", 'has no stream "other"'),
        ("$r9,,,,,$p,yes,", "no row gives it a device"),
        ("Flat Nine,$s,9,,,,,", "line 7: subject: the name"),
        ("$r4,$s,5,,,$p,no,", "line 7: line 5 has another answer"),
        ("$r9,$s,2,,,,,", 'both have the device "2"'),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_loaded(register, row, words):
    reply = register.post(CLEAN + row)
    assert reply.status in (400, 409) and words in reply.detail
    assert register.state() == {}


def test_a_misspelt_column_is_not_passed_over(register):
    assert 'unknown column "untill"' in register.post(CLEAN.replace("until", "untill")).detail


def test_a_dry_run_from_the_command_line_changes_nothing(register, tmp_path):
    file = tmp_path / "residents.csv"
    file.write_text(register.fill(f"{HEADING}\n$r1,$s,1,01/07/2026,,$p,yes,"))
    words = ["subject", "load", file, "--time-format", "%d/%m/%Y", "--zone", "Europe/London"]
    assert "created 1" in register.estate.provider.run(*words, "--dry-run").stdout
    assert register.state() == {}
    register.estate.provider.run(*words)
    assert register.state() == {"1": ([("1", "2026-06-30T23:00:00Z", None)], [])}


def test_one_file_can_hand_a_device_over(register):
    register.load(CLEAN)
    register.load("device,stream,subject,from,until", "3,$s,$r5,2026-05-01", "3,$s,$r4,,2026-05-01")
    state = register.state()
    assert state["4"] == ([("3", None, "2026-05-01T00:00:00Z"), ("4", None, None)], [])
    assert state["5"] == ([("3", "2026-05-01T00:00:00Z", None)], None)


def test_an_old_file_does_not_undo_what_someone_has_said_since(register):
    register.load(CLEAN)
    register.estate.consent(register.fill("$r1"), "mode")
    register.estate.withdraw(register.fill("$r4"))
    reply = register.load(CLEAN)
    assert reply["consents"] == {"given": 0, "withdrawn": 0, "kept": 2}
    assert "line 5" in reply["warnings"][1] and "withdrawn" in reply["warnings"][1]
    assert [register.state()[each][1] for each in "14"] == [["mode"], None]
    register.load("subject,purpose,consent,given", f"$r4,$p,yes,{from_now(0)}", "$r1,$p,no")
    assert [register.state()[each][1] for each in "14"] == [None, []]
    assert "future" in register.post(f"subject,purpose,given\n$r1,$p,{from_now(60)}").detail


def test_a_file_cannot_reach_another_partys_subject(register, shared_hub):
    theirs = Estate(shared_hub).house("a")
    assert register.post(f"subject,purpose\n{theirs},$p").status == 409


def test_each_change_of_a_load_is_judged_and_recorded(register):
    provider = register.estate.provider
    policy = {
        "effect": "deny",
        "actions": ["consent"],
        "resources": [register.fill("subject/$r4*")],
    }
    path = f"/v1/policies/{unique('policy')}"
    provider.succeed("PUT", path, policy)
    assert register.post(CLEAN).status == 403 and register.state() == {}
    provider.succeed("DELETE", path)
    register.load(CLEAN, query="?dry_run=true")
    register.load(CLEAN)
    entries = provider.sql(
        "SELECT action, right(resource, 1), detail->>'$.answers[0].fields' FROM audit"
        " WHERE resource LIKE 'subject/_%' AND outcome = 'ok' ORDER BY ALL"
    )
    writes = [["write", number, None] for number in "1234"]
    assert entries == [["consent", "1", '["temp","mode"]'], ["consent", "4", "[]"], *writes]


def test_contracts_under_one_purpose_share_one_copy_of_its_consents(hub):
    """Each copy would take 2 MB."""
    register = Register(hub)
    rows = (f"$r{n},$s,{n:01000},$p" for n in range(2000))
    register.load("subject,stream,device,purpose", *rows)
    register.estate.agree()
    before = hub.peak_memory()
    for _ in range(40):
        register.estate.agree()
    assert hub.is_sanitized or hub.peak_memory() - before < 30 << 20


def test_a_party_has_a_bounded_number_of_subjects(register):
    rows = (f"$r{n:06},$s,{n}" for n in range(100_001))
    reply = register.post("\n".join(["subject,stream,device", *rows]), "?dry_run=true")
    assert (reply.status, reply.detail) == (413, "a party has at most 100000 subjects")


def test_a_file_shortens_a_tenancy_and_never_lengthens_it(register):
    register.load(CLEAN)
    register.load("subject,stream,device,until", "$r2,$s,Flät 1,2026-06-01")
    moved_out = [("Flät 1", "2026-03-01T00:00:00Z", "2026-06-01T00:00:00Z")]
    assert register.state()["2"][0] == moved_out
    assert register.load(CLEAN)["subjects"]["changed"] == 0
    reply = register.load("subject,stream,device,until", "$r2,$s,Flät 1,2026-12-01")
    assert "line 2: a file does not lengthen" in reply["warnings"][0]
    assert register.post("subject,stream,device,until\n$r2,$s,Flät 1,2016-06-01").status == 400
    assert register.state()["2"][0] == moved_out
    register.load("subject,stream,device,from", "$r2,$s,Flät 1,2026-09-01")
    assert register.state()["2"][0] == [("Flät 1", "2026-09-01T00:00:00Z", None), *moved_out]
