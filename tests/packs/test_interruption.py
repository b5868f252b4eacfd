"""A command is killed before each of its calls that change the disk, and an agent then reads what is there."""

import os
import re
import signal
import sys
from itertools import count

import pytest

from tests.support.packs import Workshop
from wellworn.packs.install import InstalledPacks

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

RENAMES = {"rename", "replace"}
CHANGES = RENAMES | {"mkdir", "open", "write", "chmod", "fsync", "unlink", "rmdir"}
RULES = {
    "project": {"claude-code": "project/CLAUDE.md", "codex": "project/AGENTS.md"},
    "user": {
        "claude-code": "home/.claude/CLAUDE.md",
        "cursor": "home/.cursor/plugins/local/amp-notes/rules/amp-notes.mdc",
    },
}


def stopped_at(step, calls, stop, shop, args):
    """False if the command ended first."""
    if (child := os.fork()) == 0:
        steps, locked = count(), InstalledPacks._locked

        def watch(frame, event, call):
            if event == "c_call" and call.__name__ in calls and not isinstance(call.__self__, str | bytes):
                is_reading = call.__name__ == "open" and frame.f_locals.get("mode") == "rb"
                if not is_reading and next(steps) == step:
                    os.kill(os.getpid(), stop)

        def watched(packs):
            sys.setprofile(watch)
            return locked(packs)

        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            InstalledPacks._locked = watched
            shop.run(*args)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def seen(shop, rules):
    """The rules file, and the files in the folder that it names."""
    text = (shop.folder / rules).read_text() if (shop.folder / rules).exists() else ""
    if not (named := re.search("(?<=> Pack files: ).*", text)):
        return text, None
    folder = shop.project / named[0].replace("~", str(shop.home))
    return text.replace(named[0], ""), {path.name: path.read_text() for path in folder.glob("*")}


def on_disk(shop):
    files = {path: data for path, data in shop.files().items() if data is not None}
    return {path: re.sub(rb'"(installedAt|packDir)".*', b"", data) for path, data in files.items()}


@pytest.mark.parametrize(
    ("change", "scope", "calls", "stop"),
    [
        ("update", "project", RENAMES, signal.SIGKILL),
        ("update", "project", RENAMES, signal.SIGTERM),
        ("uninstall", "project", RENAMES, signal.SIGKILL),
        *(
            pytest.param(change, scope, CHANGES, signal.SIGKILL, marks=pytest.mark.thorough)
            for change in ("install", "update", "uninstall")
            for scope in RULES
        ),
    ],
)
def test_each_agent_has_the_old_state_or_the_new(tmp_path, monkeypatch, change, scope, calls, stop):
    views, tidied = [], []
    for step in count():
        shop = Workshop(tmp_path / str(step), monkeypatch)
        (shop.project / "CLAUDE.md").write_text("Mine.\n")
        for agent in RULES[scope] if change != "install" else ():
            shop.run("install", shop.pack(), "--agent", agent, "--scope", scope)
        old_view, old_disk = [seen(shop, rules) for rules in RULES[scope].values()], on_disk(shop)
        folder = shop.pack(text="[claim] It is new.", version={"number": 2})
        (folder / "agents.md").write_text("New table")
        args = ("uninstall", "notes") if change == "uninstall" else ("install", folder, "--agent", [*RULES[scope]][-1])

        stopped = stopped_at(step, calls, stop, shop, [*args, "--scope", scope])
        views.append([seen(shop, rules) for rules in RULES[scope].values()])
        shop.run("list", "--installed")
        tidied.append(on_disk(shop))
        if not stopped:
            break

    for view in views:
        assert all(now in pair for now, pair in zip(view, zip(old_view, views[-1], strict=True), strict=True))
    # The next command keeps to what the agents were shown, and leaves no other trace.
    assert tidied == [old_disk if view == old_view else tidied[-1] for view in views]
    assert views[-1] != old_view and views.count(views[-1]) > 1
