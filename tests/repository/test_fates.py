"""What became of a session's commits, as its clone shows."""

import os
import subprocess
import time

import pytest

from tests.support.laptop import Laptop
from tests.support.server import eventually
from wellworn.repository.branch import Branch
from wellworn.repository.commit_fates import fate_of

WORK = "def total(cart):\n    exact = sum(cart)\n    return round(exact, 2)\n"


class Clone:
    def __init__(self, folder):
        self.folder, self.at = folder, int(time.time()) - 20 * 86_400
        self.git("init", "-qb", "main")
        self.commit("Begin", **{"cart.py": "import decimal\n"})

    def git(self, *words):
        self.at += 1
        people = {f"GIT_{who}_{what}": "kim" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        times = {f"GIT_{who}_DATE": f"@{self.at} +0000" for who in ("AUTHOR", "COMMITTER")}
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)} | people | times
        return subprocess.check_output(["git", "-C", self.folder, *words], env=env, text=True).strip()

    def commit(self, subject, **files):
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", subject)
        return self.git("rev-parse", "HEAD")

    def fate(self, commit):
        return fate_of(commit, Branch(str(self.folder)))


LANDINGS = {
    "merge": [["merge", "--no-edit", "work"]],
    "rebase": [["rebase", "-q", "main", "work"], ["switch", "-q", "main"], ["merge", "-q", "work"]],
    "squash": [["merge", "--squash", "work"], ["commit", "-qm", "Totals (#12)"]],
}


@pytest.mark.parametrize("way", LANDINGS)
def test_work_is_followed_however_it_lands(tmp_path, way):
    clone = Clone(tmp_path)
    clone.git("switch", "-qc", "work")
    commit = clone.commit("Round totals", **{"cart.py": f"import decimal\n{WORK}"})
    clone.git("switch", "-q", "main")
    clone.commit("Round totals", other="The same subject, for other work.\n")
    assert clone.fate(commit) is None

    for words in LANDINGS[way]:
        clone.git(*words)
    landed = clone.git("log", "-1", "--no-merges", "--format=%H", "--", "cart.py")
    assert clone.fate(commit) == "merged"
    clone.at += 8 * 86_400
    clone.commit("Go on", other="Later.\n")
    assert clone.fate(commit) == "survived"
    clone.git("revert", "--no-edit", landed)
    assert clone.fate(commit) == "reverted"
    clone.git("revert", "--no-edit", "HEAD")
    assert clone.fate(commit) == "survived"
    clone.git("mv", "cart.py", "basket.py")
    clone.commit("Rename the cart")
    assert clone.fate(commit) == "merged"
    assert clone.fate("0" * 40) is clone.fate("--all") is None


@pytest.mark.thorough
async def test_hooks_report_fates_once_a_day_unless_capture_is_off_and_what_they_spent(tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    clone, claude = Clone(laptop.repository), laptop.claude()
    told = [await claude.start(), await claude.prompt("Round the totals")]
    commit = clone.commit("Round totals", **{"cart.py": WORK})
    told += [await claude.shell("git commit -am 'Round totals'", f"[main {commit[:7]}] Round totals")]
    await claude.answer("Done.")
    await claude.end()
    await kim.settled()
    assert (await kim.get("/v1/advice/report"))["total"]["context_bytes"] == len("".join(told).encode()) > 0
    (record,) = laptop.home.glob("hooks/*/followed/*")

    for hours, capture, runs in ((23, "on", False), (25, "off", False), (25, "on", True)):
        os.utime(record, (0, time.time() - hours * 3600))
        laptop.set(capture=capture)
        await laptop.claude().start()
        await laptop.idle()
        assert (time.time() - record.stat().st_mtime < 3600) == runs

    async def is_merged():
        return (await claude.stored(kim))["tasks"][0]["commits"] == [{"id": commit, "fate": "merged"}]

    await eventually(is_merged)
