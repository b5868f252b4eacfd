"""How long an agent waits for each hook, beside a bare Python, and how long history takes to import.

python -m benchmarks.hooks [--bin DIR] [--rounds N]
"""

import argparse
import asyncio
import fcntl
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from uuid import uuid4

from benchmarks.recall.systems import Wellworn, free_port
from wellworn import Client

PROJECT = "github.com/acme/shop"
ERROR = "make: *** No rule to make target 'test'.  Stop."
ROUND_TRIP = 0.15


class Agent:
    """Fires Claude Code's hooks, one new session at a time."""

    def __init__(self, folder, programs, url):
        self.folder, self.programs, self.repository = folder, programs, folder / "shop"
        (self.repository / ".git").mkdir(parents=True)
        (self.repository / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
        (self.repository / ".git" / "config").write_text(f'[remote "origin"]\nurl = https://{PROJECT}.git\n')
        self.env = {"HOME": str(folder), "PATH": os.environ["PATH"], "WELLWORN_URL": url}
        self.transcript = folder / "transcript.jsonl"
        self.transcript.touch()
        self.session = ""

    def timed(self, program, *arguments, given=""):
        """Milliseconds until the process has ended and closed its pipes, its own CPU time, and what it printed."""
        start, used = time.perf_counter(), children_cpu()
        done = subprocess.run(
            [self.programs / program, *arguments], input=given.encode(), env=self.env, capture_output=True, check=True
        )
        taken, used = (time.perf_counter() - start) * 1000, children_cpu() - used
        for path in self.folder.glob(".wellworn/hooks/*/worker.lock"):
            with path.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
        # After a miss, hooks stop waiting for a minute, which would flatter the next rounds.
        for path in self.folder.glob(".wellworn/hooks/**/missed.json"):
            path.unlink()
        return taken, used, done.stdout.decode()

    def fire(self, event, **fields):
        common = {"session_id": self.session, "cwd": str(self.repository), "transcript_path": str(self.transcript)}
        return self.timed("wellworn-hook", "claude-code", event, given=json.dumps(common | fields))

    def shell(self, event, command, **fields):
        return self.fire(event, tool_name="Bash", tool_input={"command": command}, tool_use_id=uuid4().hex, **fields)

    def play(self):
        """Yields each moment's name, what it should deliver, and its result."""
        self.session, listing = str(uuid4()), {"stdout": "app.py\n" * 50}
        read = {"tool_name": "Read", "tool_input": {"file_path": "app.py"}, "tool_response": "print()\n" * 500}
        yield "`python -c pass`", None, self.timed("python", "-c", "pass")
        yield "Session start (fetches)", "memory session", self.fire("SessionStart", source="startup")
        yield "A failure with a known fix", "./dev test", self.shell("PostToolUseFailure", "make test", error=ERROR)
        yield "A test run ends (fetches)", None, self.shell("PostToolUse", "./dev test", tool_response=listing)
        yield "First prompt (fetches)", "7017", self.fire("UserPromptSubmit", prompt="Which port does service 17 use?")
        yield "A file is read", None, self.fire("PostToolUse", **read, tool_use_id=uuid4().hex)
        yield "A command works", None, self.shell("PostToolUse", "ls src", tool_response=listing)
        yield "Another failure (fetches)", None, self.shell("PostToolUseFailure", "npm start", error="EADDRINUSE")
        yield "A later prompt", None, self.fire("UserPromptSubmit", prompt="Go on.")
        yield "A turn ends", None, self.fire("Stop", last_assistant_message="It is done. " * 50)
        yield "Session end", None, self.fire("SessionEnd", reason="other")


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) * 1000


def write_transcript(path, megabytes, session=""):
    """Shell calls with 20 KB of output each."""
    with path.open("w") as file:

        def write(role, content):
            row = {"type": role, "sessionId": session, "timestamp": "2026-03-02T10:00:00Z"}
            print(json.dumps(row | {"message": {"content": content}}), file=file)

        write("user", "Read the logs.")
        while file.tell() < megabytes * 2**20:
            call = uuid4().hex
            write("assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "cat log"}}])
            write("user", [{"type": "tool_result", "tool_use_id": call, "content": "a line of the log\n" * 1100}])
        write("assistant", "They are long.")


def far_away(port):
    """A port that leads to `port` over a slow line: a round trip to connect, and one for each exchange."""
    near = free_port()

    async def copy(reader, writer):
        while chunk := await reader.read(1 << 20):
            asyncio.get_running_loop().call_later(ROUND_TRIP / 2, writer.write, chunk)
        await asyncio.sleep(ROUND_TRIP)
        writer.close()

    async def relay(reader, writer):
        await asyncio.sleep(ROUND_TRIP)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    async def serve():
        await (await asyncio.start_server(relay, "127.0.0.1", near)).serve_forever()

    threading.Thread(target=asyncio.run, args=(serve(),), daemon=True).start()
    return near


def fill(memory):
    memory.remember_many({"text": f"Service {n} listens on port {7000 + n}.", "project": PROJECT} for n in range(1000))
    session = memory.start_session("Tidy the build", project=PROJECT)["id"]
    failed = {"seq": 0, "kind": "tool", "tool": "Bash", "args": "make test", "result": ERROR, "ok": False}
    memory.add_steps(session, [failed, failed | {"seq": 1, "args": "./dev test", "result": "3 passed", "ok": True}])
    memory.end_session(session, reward=1)


def table(title, agent, rounds, settle):
    """The moments take turns, so that the machine's noise falls on all alike."""
    times, cpu, on_time = {}, {}, {}
    for _ in range(rounds + 1):
        for name, expected, (taken, used, printed) in agent.play():
            times.setdefault(name, []).append(taken)
            cpu.setdefault(name, []).append(used)
            if expected:
                on_time.setdefault(name, []).append(expected in printed)
            settle()
    times, cpu = ({name: statistics.median(each[1:]) for name, each in kept.items()} for kept in (times, cpu))
    bare = next(iter(times))
    print(f"\n| {title} | Median, ms | Ratio | More, ms | CPU ratio | Context on time |\n|---|--:|--:|--:|--:|--:|")
    for name, taken in times.items():
        figures = f"{taken:.1f} | {taken / times[bare]:.1f} | {taken - times[bare]:.0f} | {cpu[name] / cpu[bare]:.1f}"
        delivered = f"{sum(on_time[name][1:])}/{rounds}" if name in on_time else ""
        print(f"| {name} | {figures} | {delivered} |", flush=True)


def history(agent, sessions, megabytes):
    (folder := agent.folder / ".claude" / "projects" / "shop").mkdir(parents=True)
    for _ in range(sessions):
        write_transcript(folder / f"{uuid4()}.jsonl", megabytes, str(uuid4()))
    first, again = (agent.timed("wellworn", "import", "--history")[0] / 1000 for _ in range(2))
    print(f"\nImporting {sessions} transcripts of {megabytes} MB: {first:.1f} s; a second time, {again:.1f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path(sys.executable).parent, help="of the install to time")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Wellworn.started(Path(scratch)) as server:
        os.environ["WELLWORN_HOME"] = str(Path(scratch) / "wellworn")
        memory = Client()
        fill(memory)
        server.settle()

        def agent(url=memory.url):
            return Agent(Path(scratch) / uuid4().hex, options.bin.absolute(), url)

        table("Local server", agent(), options.rounds, server.settle)
        long = agent()
        write_transcript(long.transcript, 30)
        table("With a 30 MB transcript", long, options.rounds, server.settle)
        far = agent(f"http://127.0.0.1:{far_away(int(memory.url.rpartition(':')[2]))}")
        table(f"{ROUND_TRIP * 1000:.0f} ms away", far, min(options.rounds, 5), server.settle)
        table("Server down", agent(f"http://127.0.0.1:{free_port()}"), options.rounds, server.settle)
        history(agent(), 10 * options.rounds, 1)


if __name__ == "__main__":
    main()
