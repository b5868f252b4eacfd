import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wellworn.fence import fence
from wellworn.shell import is_milestone, is_shell, parse, paths_in
from wellworn.signatures import signature


@pytest.mark.parametrize(
    ("line", "head", "role", "purpose"),
    [
        ("/usr/bin/python3.12 -m pytest -x tests/a.py 2>&1 | tail -5", "pytest", "work", "test"),
        ("CI=1 timeout 60 npm run test", "npm test", "work", "test"),
        ("python3 ./tests/runtests.py admin", "tests/runtests.py", "work", "test"),
        ("docker compose up -d", "docker compose up", "work", None),
        ("bash -lc 'cargo clippy --all'", "cargo clippy", "work", "lint"),
        ('{"command": ["bash", "-lc", "go build ./..."]}', "go build", "work", "build"),
        ("cat schema.sql | psql", "cat", "work", None),
        ("cat > a.py <<'EOF'\nmake test\nEOF", "cat", "edit", None),
        ("sed -i 's/a;b/c/' x.py  # make test", "sed", "edit", None),
        ("pytest --version", "pytest", "look", None),
        ("git diff", "git diff", "look", None),
        ("source .venv/bin/activate", "source", "setup", None),
    ],
)
def test_a_line_is_read_as_what_it_runs(line, head, role, purpose):
    [command] = parse(line)
    assert (command.head, command.role, command.purpose) == (head, role, purpose)


def test_tools_paths_and_milestones():
    assert all(map(is_shell, ["Bash", "run_shell_command", "exec_command", None]))
    assert not any(map(is_shell, ["Edit", "execute_sql", "push"]))
    assert paths_in("grep -n 1.5 ./src/a_b.py:12 README.md") == ["src/a_b.py", "README.md"]
    assert is_milestone("git add . && git commit -m 'a; b'") and not is_milestone("cat tests/test_a.py")


def test_a_missing_program_has_one_signature_in_every_shell():
    found = {
        signature("Bash", "pytest a.py", "bash: line 1: pytest: command not found"),
        signature("Bash", "pytest", "zsh: command not found: pytest"),
        signature("Bash", "python3 -m pytest b.py", "/usr/bin/python3: No module named pytest"),
        signature("Bash", "pytest | tail", "sh: 1: pytest: not found", ok=True),
        signature("PowerShell", "pytest", "The term 'pytest' is not recognized as the name of a cmdlet"),
    }
    assert len(found) == 1 and None not in found


def test_paths_numbers_and_colours_do_not_count_but_the_error_does():
    first = signature("Bash", "npm test", "\x1b[31mError: Cannot find module 'a' from /home/kim/x.js:3\x1b[0m")
    assert first == signature("Bash", "npm run test -- y", "Error: Cannot find module 'a' from C:\\w\\y.js:71\r\n")
    assert first != signature("Bash", "npm test", "Error: Cannot find module 'b' from /home/kim/x.js:3")


@pytest.mark.parametrize(
    ("args", "result"),
    [
        ("grep x y", "no such file"),
        ("pytest", "FAILED a.py::b - assert 1 == 2\n=== 1 failed, 3 passed ==="),
        ("go test ./...", "--- FAIL: TestA (0.00s)\nFAIL"),
        ("make", ""),
        ("make", fence("make: command not found")),
    ],
)
def test_expected_failures_have_no_signature(args, result):
    assert signature("Bash", args, result) is None


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"\"'\\|&;()<>#$= \n{", "<<E", "bash -c ", "python -m ", "cd", "a", "1"])), st.text())
def test_any_line_can_be_read(pieces, result):
    assert all(command.lead for command in parse("".join(pieces)))
    assert len(signature("Bash", "".join(pieces), result) or "") in (0, 16)


def test_the_hooks_import_nothing_slow():
    code = "import sys, wellworn.signatures; print({'typing', 'dataclasses', 'hashlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
