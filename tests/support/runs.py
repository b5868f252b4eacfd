"""Short traces for the miners' tests."""

from wellworn_app.sessions.analysis import analyse
from wellworn_app.sessions.schemas import Step


def shell(line, error=None, **fields):
    return {"tool": "Bash", "args": line, "result": error or "", "ok": error is None, **fields}


def edit(path):
    return {"tool": "Edit", "args": path, "ok": True}


def analysed(*steps, first_seq=0):
    """A step may be just a line that worked."""
    steps = [shell(step) if isinstance(step, str) else step for step in steps]
    return analyse([Step(seq=seq, **{"kind": "tool", **step}) for seq, step in enumerate(steps)], first_seq)
