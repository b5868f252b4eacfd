"""`wellworn serve` on its embedded database."""

import os
import signal
import socket
import stat

import pytest

from tests.support.server import Server, eventually


@pytest.fixture(scope="module")
async def laptop(tmp_path_factory):
    private = tmp_path_factory.mktemp("laptop") / "Test Üser (QA), a name that is far too long for a socket's path"
    private.mkdir(mode=0o700)
    server = await Server(private, "serve", "--local").start()
    yield server
    await server.stop()
    assert not (server.home / "database" / "data" / "postmaster.pid").exists()
    assert not (server.home / "local-url").exists()


def database_pid(server):
    return int((server.home / "database" / "data" / "postmaster.pid").read_text().split()[0])


@pytest.mark.thorough
async def test_it_starts_under_a_private_folder_and_loosens_nothing(laptop):
    assert (await laptop.person().get("/ready"))["status"] == "ready"
    assert (laptop.home / "local-url").read_text() == laptop.url
    modes = [path.stat().st_mode for path in (laptop.home.parent, laptop.home, laptop.home / "secret-key")]
    assert [stat.S_IMODE(mode) for mode in modes] == [0o700, 0o700, 0o600]


@pytest.mark.thorough
async def test_an_acknowledged_write_survives_kill_9_and_the_database_is_not_left_running(laptop):
    episode = await laptop.person().remember("The ledger listens on 7410.")
    laptop.kill()

    async def database_stopped():
        return not (laptop.home / "database" / "data" / "postmaster.pid").exists()

    await eventually(database_stopped)
    await laptop.start()
    assert await laptop.person().search("ledger") == [episode]


async def test_a_killed_database_comes_back_by_itself(laptop):
    person = laptop.person()
    episode = await person.remember("Refunds need two approvals.")
    os.kill(killed := database_pid(laptop), signal.SIGKILL)

    async def served_anew():
        answer = await person.http.get(f"/v1/episodes/{episode}")
        assert answer.status_code in (200, 503)
        return answer.status_code == 200 and database_pid(laptop) != killed

    await eventually(served_anew)


async def test_a_second_serve_on_the_same_home_gets_one_sentence(laptop):
    second = await laptop.run("serve", "--local", "--port", "0")

    assert second.returncode == 1
    assert second.stderr.count("\n") == 1 and "already running" in second.stderr


async def test_a_taken_port_gets_one_sentence(laptop, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        second = await laptop.run("serve", "--local", "--port", str(port), home=tmp_path)

    assert second.stderr == f"Error: Port {port} is taken; choose another with --port.\n"


async def test_an_operator_command_that_needs_an_org_leaves_no_store_for_serve_local_to_refuse(tmp_path):
    nowhere = Server(tmp_path, "serve")

    assert "There is no store" in (await nowhere.run("operator", "create-key", "acme", "kim@example.com")).stderr
    assert not list(tmp_path.rglob("database"))


@pytest.mark.thorough
async def test_forgetting_local_at_the_first_start_is_told_with_the_way_out(tmp_path):
    mistaken = await Server(tmp_path, "serve").start()
    await mistaken.stop()
    assert "operator create-org" in mistaken.log.read_text()

    assert "deleting it loses nothing" in (await mistaken.run("serve", "--local", "--port", "0")).stderr


@pytest.mark.thorough
async def test_each_mode_refuses_the_others_store(server, local_server, acme):
    refusal = (await server.run("serve", "--local", "--port", "0")).stderr
    assert "is a team's" in refusal and "deleting" not in refusal
    assert "one person's" in (await local_server.run("serve", "--port", "0")).stderr


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["--host", "0.0.0.0"], {}, "WELLWORN_PUBLIC_URL"),
        (["--local", "--host", "0.0.0.0"], {}, "no sign-in"),
        ([], {"job_slots": "many"}, "WELLWORN_JOB_SLOTS=many"),
        ([], {"secret_key": "another key, and just as long as the right one"}, "not the key"),
    ],
)
async def test_an_unsafe_or_wrong_configuration_stops_the_start(server, arguments, settings, cause):
    refused = await server.run("serve", "--port", "0", *arguments, **settings)

    assert refused.returncode == 1
    assert cause in refused.stderr and "Traceback" not in refused.stderr
