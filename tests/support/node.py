"""The TypeScript client, built as its users build it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

WEB = Path(__file__).parents[2] / "web"
QUIET = {"npm_config_update_notifier": "false", "npm_config_audit": "false", "npm_config_fund": "false"}


def run(folder, program, *arguments, env=os.environ):
    command = [shutil.which(program), *arguments]
    done = subprocess.run(command, cwd=folder, env={**env, **QUIET}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(server, folder):
    """A copy of web/ in `folder`, typed from the running server's OpenAPI document."""
    if not shutil.which("npm"):
        pytest.skip("The TypeScript client needs Node 20 or later.")
    modules = WEB / "node_modules"
    with FileLock(WEB / ".npm.lock"):
        installed = modules / ".package-lock.json"
        if not installed.exists() or installed.stat().st_mtime < (WEB / "package-lock.json").stat().st_mtime:
            run(WEB, "npm", "ci", "--ignore-scripts")
    copy = shutil.copytree(WEB, folder / "web", ignore=shutil.ignore_patterns("node_modules", "dist"))
    (copy / "node_modules").symlink_to(modules)
    run(copy, "npm", "run", "build", "--", server.url)
    return copy
