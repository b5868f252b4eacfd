import pytest

from tests.support.laptop import Laptop
from wellworn.hooks.instructions import loaded_by, starter_files

SHOP = {
    "CLAUDE.md": "See @docs/style.md, @README and `@docs/code.md`. Not @.env, @../diary.md or kim@docs/mail.md.",
    "docs/style.md": "And @../notes/deep\\ dive.md#top, which imports @style.md.",
    **dict.fromkeys(["notes/deep dive.md", "README", "docs/code.md", "docs/mail.md", ".env", "../diary.md"], "Text."),
    **dict.fromkeys(["CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", ".cursorrules", "TEAM.md"], "Text."),
    **dict.fromkeys([".github/copilot-instructions.md", ".github/instructions/sql.instructions.md"], "Text."),
    **dict.fromkeys(["api/AGENTS.md", "web/AGENTS.md", "../CLAUDE.md"], "Text."),
}
HOME = {
    ".claude/CLAUDE.md": "@~/dotfiles/tone.md",
    **dict.fromkeys(["dotfiles/tone.md", ".claude/rules/a.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"], "Text."),
    ".gemini/settings.json": '{"context": {"fileName": ["TEAM.md"]}}',
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_the_files_are_those_that_some_agent_loads_in_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path / "home")})
    root, folder = tmp_path / "work/shop", tmp_path / "work/shop/api"
    root.mkdir(parents=True)
    write(root, SHOP)
    write(tmp_path / "home", HOME)

    files = starter_files(str(root), str(folder))
    loaded = {each: loaded_by(each, files, str(root), str(folder)) for each in ("claude-code", "codex", "gemini")}

    left_out = {"docs/code.md", "docs/mail.md", ".env", "../diary.md", "web/AGENTS.md", "~/.gemini/settings.json"}
    assert files.keys() == {*SHOP, *(f"~/{name}" for name in HOME)} - left_out
    assert loaded["codex"] == {"AGENTS.override.md", "api/AGENTS.md", "~/.codex/AGENTS.md"}
    assert loaded["gemini"] == {"TEAM.md", "~/.gemini/GEMINI.md"}
    assert loaded["claude-code"] == {
        *("CLAUDE.md", "docs/style.md", "notes/deep dive.md", "README", "CLAUDE.local.md", "../CLAUDE.md"),
        *("~/.claude/CLAUDE.md", "~/dotfiles/tone.md", "~/.claude/rules/a.md"),
    }


@pytest.mark.thorough
async def test_a_starter_file_that_is_deleted_is_no_longer_served_until_it_is_back(tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    rule = laptop.repository / ".cursorrules"
    served = []
    for exists in (True, False, True):
        rule.write_text("Invoices round half to even.") if exists else rule.unlink()
        await laptop.claude().start()
        await laptop.idle()
        served.append(len((await kim.post("/v1/search", {"query": "invoices"}))["results"]))

    assert served == [1, 0, 1]


def test_a_repository_can_name_its_own_instruction_files_but_none_outside_it(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path / "home")})
    write(tmp_path, {"home/.gemini/settings.json": '{"context": {"fileName": "MINE.md"}}', "diary.md": "Text."})
    write(root := tmp_path / "shop", dict.fromkeys(["CONTEXT.md", "TEAM.md", "MINE.md"], "Text."))
    write(root, {".gemini/settings.json": '{"context": {"fileName": ["CONTEXT.md", "../diary.md"]}}'})
    write(root, {".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]'})

    files = starter_files(str(root))

    assert files.keys() == {"CONTEXT.md", "TEAM.md"} and loaded_by("gemini", files, str(root)) == {"CONTEXT.md"}


def test_settings_with_comments_and_opencodes_globs_name_instruction_files(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path / "home")})
    write(root := tmp_path / "shop", dict.fromkeys(["CONTEXT.md", "docs/style.md", "../diary.md"], "Text."))
    write(root, {".gemini/settings.json": '{"context": {"fileName": "CONTEXT.md"}} // Ours.'})
    write(root, {"opencode.jsonc": '{"instructions": ["../*.md", "https://example.com/a.md", "docs/*.md",]}'})

    files = starter_files(str(root))

    assert files.keys() == {"CONTEXT.md", "docs/style.md"}
    assert loaded_by("opencode", files, str(root)) == {"docs/style.md"}
