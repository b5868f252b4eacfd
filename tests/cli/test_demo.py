import asyncio
import os
import re
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support.server import WELLWORN, environment

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def scratch(tmp_path):
    return environment(tmp_path, url="http://127.0.0.1:1", scope="org") | {"TMPDIR": str(tmp_path)}


@pytest.mark.thorough
async def test_the_demo_shows_a_correction_shared_and_checked_and_a_fix_and_leaves_nothing(tmp_path):
    done = await asyncio.to_thread(
        subprocess.run, [WELLWORN, "demo"], env=scratch(tmp_path), capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    first, learned, second, third = re.split(r"\n(?:Session \d|Learned)", done.stdout)[1:]
    assert "command not found" in first and "stopped" not in first
    assert "it must contain `--draft`" in learned and "Your team has it." in learned
    assert re.search(r"gh pr create --fill +stopped.*kim@example.com.*--draft +ok", second, re.DOTALL)
    assert re.search(r"- When running `pytest`.*Use `bin/test <path>`", third)
    shown = "".join(re.findall(r"(?s)```text\n(.*?)```", README)).splitlines()
    assert shown and re.search(".*".join(re.escape(line.strip(" …")) for line in shown), done.stdout, re.DOTALL)
    assert os.listdir(tmp_path) == []


@pytest.mark.slow
def test_the_demo_can_stay_open_on_its_sample_data(tmp_path):
    with subprocess.Popen(
        [WELLWORN, "demo", "--console"], env=scratch(tmp_path), stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            url = next(found[1] for line in demo.stdout if (found := re.search(r"is at (\S+)/admin/", line)))
            assert httpx2.get(f"{url}/admin/").status_code == 200
            assert httpx2.get(f"{url}/v1/advice/report").json()["total"]["recurred"] > 0
            inbox = httpx2.get(f"{url}/v1/lessons?inbox=true").json()["items"]
            assert {"rule", "finding"} <= {lesson["kind"] for lesson in inbox}
        finally:
            demo.terminate()
    assert os.listdir(tmp_path) == []
