"""Storlets as users apply and call them. The unit tests have each guard of the sandbox."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import pytest

from buckets import descendants_named, spools
from hub import REPOSITORY, wait_until

OBJECT = b"n,square\n" + b"".join(b"%d,%d\n" % (n, n * n) for n in range(100_000))


def offer(hub, name):
    """Makes a bucket that has the storlet's name, and returns the path to call it by."""
    hub.succeed("PUT", f"/v1/buckets/{name}", {"storlets": [name]})
    hub.succeed("PUT", f"/v1/objects/{name}/a.csv", OBJECT, X_Meta_Site="North 1")
    return f"/v1/objects/{name}/a.csv?storlet={name}"


def install(hub, name, script, **keys):
    hub.succeed("PUT", f"/v1/storlets/{name}", {"script": "#!/bin/sh\n" + script} | keys)
    return offer(hub, name)


def test_the_shipped_ones_apply_and_csv_is_filtered(shared_hub):
    applied = shared_hub.run("apply", "-f", REPOSITORY / "storlets").stdout
    assert applied == "storlet blur_faces created\nstorlet csv_filter created\n"
    query = urlencode({"where": "n >= 10 and n < 70000", "every": 30000, "columns": "square"})
    reply = shared_hub.succeed("GET", f"{offer(shared_hub, 'csv_filter')}&{query}")
    assert reply.body.split() == [b"square", *(b"%d" % n**2 for n in (10, 30010, 60010))]
    assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert reply.headers["X-Meta-rows"] == "3"


def test_a_compiled_program_is_applied_from_its_file(shared_hub, tmp_path):
    source = """#include <stdio.h>
        int main(void) { int n = 0; while (getchar() != EOF) n++; printf("%d", n); }"""
    subprocess.run(["cc", "-xc", "-", "-o", tmp_path / "size"], input=source.encode(), check=True)
    (tmp_path / "size.yaml").write_text("kind: storlet\nname: size\nfile: size\n")
    shared_hub.run("apply", "-f", tmp_path / "size.yaml")
    assert int(shared_hub.succeed("GET", offer(shared_hub, "size")).body) == len(OBJECT)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"file": "absent"}, "absent"),
        ({"file": "bad.json"}, "a script that starts with a line such as #!"),
        ({"file": "large"}, "large"),
        ({"file": "large", "script": "#!/bin/sh"}, 'in place of "script"'),
    ],
)
def test_a_bad_file_is_not_applied(shared_hub, tmp_path, keys, cause):
    (tmp_path / "large").write_text("#!/bin/sh" + "\n" * 700 * 1024)
    (tmp_path / "bad.json").write_text(json.dumps({"kind": "storlet", "name": "bad"} | keys))
    assert cause in shared_hub.run("apply", "-f", tmp_path / "bad.json", status=1).stderr
    assert shared_hub.request("GET", "/v1/storlets/bad").status == 404


def test_parameters_and_metadata_reach_it_as_text(shared_hub):
    script = 'printf "%s|%s" "$PARAM_WORD" "$META_SITE"'
    path = install(shared_hub, "words", script, parameters={"word": "none"})
    assert shared_hub.succeed("GET", path).body == b"none|North 1"
    assert shared_hub.succeed("GET", path + "&word=%24(id)").body == b"$(id)|North 1"
    assert shared_hub.request("GET", path + "&LD_PRELOAD=a.so").status == 400


@pytest.mark.parametrize(
    ("limit", "value", "script"),
    [
        ("time", "200ms", "cat; sleep 60"),
        ("output", "1KB", "cat"),
        ("memory", "16MB", "cat; (head -c 32M /dev/zero; sleep 60) | tail -n 1"),
    ],
)
def test_past_a_limit_nothing_is_sent(shared_hub, limit, value, script):
    reply = shared_hub.request("GET", install(shared_hub, limit, script, limits={limit: value}))
    assert reply.status == 413
    assert f"limit on {limit}" in reply.detail


def test_it_reaches_neither_the_hub_nor_its_files(shared_hub):
    script = f"""cat {shared_hub.data}/admin.token
        bash -c 'exec 5<>/dev/tcp/127.0.0.1/{shared_hub.http_port}' && echo connected
        echo done"""
    assert shared_hub.succeed("GET", install(shared_hub, "reach", script)).body == b"done\n"


def test_it_does_not_run_without_bubblewrap(new_hub, tmp_path):
    hub = new_hub.start(wrapper=["env", f"PATH={tmp_path}"])
    reply = hub.request("GET", install(hub, "copy", "cat"))
    assert (reply.status, "install bubblewrap" in reply.detail) == (503, True)
    guest = hub.add_party("guest")
    hub.succeed("PUT", "/v1/buckets/copy", {"access": {"guest": {"storlet": "copy"}}})
    reply = hub.request("GET", "/v1/objects/copy/a.csv", token=guest)
    assert (reply.status, "cannot run now" in reply.detail) == (503, True)


def test_it_takes_of_the_disk_only_what_it_writes(small_disk, new_hub):
    new_hub.data = small_disk / "data"
    hub = new_hub.start()
    size = shutil.disk_usage(small_disk).used + ((256 + 32) << 20)
    subprocess.run(["mount", "-o", f"remount,size={size}", small_disk], check=True)
    roomy = {"output": "4GB"}
    assert hub.succeed("GET", install(hub, "copy", "cat", limits=roomy)).body == OBJECT
    reply = hub.request("GET", install(hub, "flood", "head -c 64M /dev/zero", limits=roomy))
    assert (reply.status, "no room" in reply.detail, spools(hub)) == (503, True, [])


def test_it_dies_with_the_hub(hub):
    path = install(hub, "idle", "sleep 100", limits={"time": "5m"})
    with ThreadPoolExecutor() as pool:
        pool.submit(hub.request, "GET", path)
        [sleeper] = wait_until(lambda: list(descendants_named(hub.process.pid, "sleep")))
        hub.kill()
    wait_until(lambda: not Path(f"/proc/{sleeper}").exists(), "the storlet's end")


def test_it_does_not_hold_up_a_stop(hub):
    path = install(hub, "idle", "sleep 100", limits={"time": "5m"})
    with ThreadPoolExecutor() as pool:
        pool.submit(hub.request, "GET", path)
        wait_until(lambda: list(descendants_named(hub.process.pid, "sleep")))
        hub.stop()


def test_blurring_without_opencv_says_what_to_install(shared_hub):
    program = (REPOSITORY / "storlets" / "blur_faces.py").read_text()
    without_packages = program.replace("python3 -I\n", "python3 -IS\n", 1)
    shared_hub.succeed("PUT", "/v1/storlets/bare", {"script": without_packages})
    assert "install python3-opencv" in shared_hub.request("GET", offer(shared_hub, "bare")).detail
