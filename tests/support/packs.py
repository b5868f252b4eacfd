import json
import os
from pathlib import Path

from click.testing import CliRunner

from wellworn.commands.pack import command

SAMPLES = Path(__file__).parents[1] / "packs" / "samples"
SAMPLE_KEY = SAMPLES / "signing.pub"


class Workshop:
    """A person's machine: an empty home, and a repository to run `wellworn pack` in."""

    def __init__(self, folder, monkeypatch, **environment):
        self.folder, self.monkeypatch = folder, monkeypatch
        self.home, self.project = folder / "home", folder / "project"
        self.home.mkdir(parents=True)
        (self.project / ".git").mkdir(parents=True)
        for name in list(os.environ):
            if name.startswith(("AMP_", "CODEX_", "CLAUDE_CONFIG", "OPENCLAW_", "WELLWORN_")):
                monkeypatch.delenv(name)
        self.environment = {"HOME": str(self.home), "WELLWORN_HOME": str(folder / "state"), **environment}

    def run(self, *args, exits=0, input=None, **environment):
        self.monkeypatch.chdir(self.project)
        result = CliRunner().invoke(
            command, list(map(str, args)), input, self.environment | environment, catch_exceptions=False
        )
        assert result.exit_code == exits, result.output
        return result

    def refused(self, *args, **environment):
        """The error of a command that must fail and change nothing."""
        before = self.files()
        result = self.run(*args, exits=1, **environment)
        assert self.files() == before
        return result.stderr

    def files(self):
        return {
            path.relative_to(self.folder).as_posix(): path.read_bytes() if path.is_file() else None
            for root in (self.home, self.project)
            for path in root.rglob("*")
        }

    def pack(self, name="notes", text="[directive] In tests, always fix the seed.\n", **fields):
        folder = self.folder / "packs" / name.replace("/", "_")
        (folder / "memory").mkdir(parents=True, exist_ok=True)
        manifest = {
            "name": name,
            "layout": "semantic-cluster",
            "primitive_format": "inline-tag-v0.4",
            "capability_files": ["operating-principles.md"],
        }
        (folder / "manifest.json").write_text(json.dumps(manifest | fields))
        (folder / "agents.md").write_text(f"# AMP Routing — {name}\n", "utf-8")
        (folder / "memory/operating-principles.md").write_text(text, "utf-8")
        return folder

    def publish(self, *args, **fields):
        self.run("sign", folder := self.pack(*args, **fields))
        self.run("publish", folder)
        return folder

    def json(self, *args):
        return json.loads(self.run(*args, "--json").stdout)

    def clone(self, project):
        (self.project / ".git/HEAD").write_text("ref: refs/heads/main\n")
        (self.project / ".git/config").write_text(f'[remote "origin"]\n\turl = https://{project}.git\n')
