"""Background processes that outlive the hook or command that starts them."""

import os
import subprocess
import sys


def start_detached(module: str, **variables: str) -> None:
    """Run one of our modules in a process that outlives this one."""
    # -P: a folder named wellworn in the person's repository must not be imported.
    command, nothing, hidden = [sys.executable, "-P", "-m", module], subprocess.DEVNULL, 0
    if sys.platform == "win32":
        hidden = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    # os.posix_spawn would spare the import, but many builds of Python cannot start a session with it.
    subprocess.Popen(
        command,
        env=os.environ | variables,
        stdin=nothing,
        stdout=nothing,
        stderr=nothing,
        start_new_session=True,
        creationflags=hidden,
    )
