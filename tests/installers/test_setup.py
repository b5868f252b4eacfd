"""`wellworn setup`, `service` and `doctor`."""

import asyncio
import json
import plistlib
import subprocess
import sys

import pytest

from tests.support.laptop import Laptop
from tests.support.server import WELLWORN
from tests.support.sign_in import Visitor
from wellworn.installers import service

PROJECT = "github.com/acme/shop"


def with_agents(laptop, *folders):
    laptop.env["PATH"] = str(laptop.folder / "bin")
    for folder in ("bin", *folders):
        (laptop.folder / folder).mkdir()
    return laptop


async def shared(person):
    return (await person.get("/v1/me"))["teams"][0]["projects"]


async def test_setup_connects_each_agent_it_finds_tells_what_is_shared_and_proves_a_round_trip(tmp_path, acme):
    laptop = with_agents(Laptop(tmp_path, token=acme.owner.key), ".codex", ".gemini")

    printed = await laptop.run("setup", acme.server.url, "--org", acme.name, input="y\n")
    del laptop.env["WELLWORN_TOKEN"]
    claude = laptop.claude()
    await claude.play()

    for expected in ("Codex: installed", "Gemini CLI: installed", "What your teammates see", "ok    round trip"):
        assert expected in printed
    assert "Cursor" not in printed and await shared(acme.owner) == [PROJECT]
    assert (await claude.stored(acme.owner))["scope"] == "team"


@pytest.mark.slow
async def test_nothing_is_shared_unasked_and_one_broken_agent_does_not_stop_the_rest(tmp_path, acme):
    laptop = with_agents(Laptop(tmp_path, acme.owner), ".codex", ".gemini")
    (tmp_path / ".codex" / "hooks.json").write_text("{")

    printed = await laptop.run("setup", status=1)

    assert "malformed" in printed and "Gemini CLI: installed" in printed and "stays private" in printed
    assert await shared(acme.owner) == (await acme.owner.get("/v1/episodes"))["items"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="systemd")
async def test_with_no_server_setup_offers_the_service(tmp_path, local_server):
    laptop = with_agents(Laptop(tmp_path, llm_key="100%", passphrase="of an export"))
    laptop.env |= {"https_proxy": "http://proxy.invalid", "no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": "1"}
    laptop.env |= {"WELLWORN_DATABASE_URL": "host=db.invalid", "PGSSLROOTCERT": "ca.pem", "PGUSER": "kim", "PGP": "x"}
    (laptop.repository / "ca.pem").touch()
    # Stands in for systemd, and "starts" a server that is already running.
    systemctl = tmp_path / "bin" / "systemctl"
    started = f'[ "$2" != restart ] || echo {local_server.url} > "$WELLWORN_HOME/local-url"'
    systemctl.write_text(f'#!/bin/sh\necho "$*" >> "$HOME/asked"\n{started}\n')
    systemctl.chmod(0o755)
    unit = tmp_path / ".config/systemd/user/wellworn.service"

    printed = await laptop.run("setup", input="y\n")
    written, mode = unit.read_text(), unit.stat().st_mode
    await laptop.run("service", "uninstall")

    assert "only you can see it" in printed and "ok    round trip" in printed
    assert '"serve" "--local"' in written and '"WELLWORN_LLM_KEY=100%%"' in written and not mode & 0o077
    assert "of an export" not in written and "PGP" not in written
    assert f'"PGSSLROOTCERT={laptop.repository}/ca.pem"' in written and '"PGUSER=kim"' in written
    assert '"https_proxy=http://proxy.invalid"' in written and '"HF_HUB_OFFLINE=1"' in written
    asked = [line.split()[1] for line in (tmp_path / "asked").read_text().splitlines()]
    assert asked[-4:] == ["daemon-reload", "enable", "restart", "disable"] and not unit.exists()


async def test_with_no_service_manager_nothing_is_written(tmp_path):
    printed = await with_agents(Laptop(tmp_path)).run("service", "install", status=1)

    assert "wellworn serve --local" in printed and not (tmp_path / ".config").exists()


def test_launchd_is_asked_to_start_the_server_only_once_the_old_one_has_gone(tmp_path, monkeypatch):
    # Stands in for launchd, which takes until the second look to stop a service.
    launchctl = tmp_path / "launchctl"
    launchctl.write_text("""#!/bin/sh
        case $1 in
        print) if [ -e "$HOME/seen" ]; then : > "$HOME/gone"; exit 113; fi; : > "$HOME/seen"; echo state = SIGTERMed;;
        bootstrap) [ -e "$HOME/gone" ];;
        esac""")
    launchctl.chmod(0o755)
    for name in ("HOME", "WELLWORN_HOME", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(service, "program", str)
    monkeypatch.setattr(sys, "platform", "darwin")

    assert service.install().suffix == ".plist"


def test_launchd_gets_the_command_word_for_word():
    plist = plistlib.loads(service.launchd_plist(["/Users/A & B/wellworn", "serve"], {"WELLWORN_HOME": "/h"}))

    assert plist["ProgramArguments"] == ["/Users/A & B/wellworn", "serve"] and plist["RunAtLoad"]


async def test_doctor_shows_each_part(tmp_path, kim):
    laptop = with_agents(Laptop(tmp_path, kim))
    await laptop.execute(*[f"{sys.prefix}/bin/wellworn-hook", "codex", "Stop"])

    checks = {check["name"]: check for check in json.loads(await laptop.run("doctor", "--json"))["checks"]}

    assert checks.keys() >= {"server", "versions", "sign-in", "round trip", "search", "model", "backlog", "spool"}
    assert kim.email in checks["sign-in"]["detail"] and "nothing came on stdin" in checks["codex"]["detail"]


@pytest.mark.slow
async def test_setup_signs_in_someone_who_has_no_key(tmp_path, acme, kim):
    laptop = with_agents(Laptop(tmp_path), ".codex")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "env": laptop.env, "cwd": laptop.repository}
    setup = await asyncio.create_subprocess_exec(
        WELLWORN, "setup", f"{kim.server.url}/mcp", "--org", acme.name, **pipes
    )

    link = (await setup.stdout.readline()).decode().split()[1]
    await (await Visitor.signed_in(kim)).submit(link, decision="allow")
    printed = (await setup.communicate())[0].decode()

    assert setup.returncode == 0 and kim.email in printed and "A team's admin can share it" in printed
