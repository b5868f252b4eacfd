import pytest

from tests.support.packs import SAMPLES

pytestmark = pytest.mark.agents

ROUTE = "Questions about the oven"


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("agent", ["claude-code", "codex"])
async def test_an_installed_packs_routing_table_reaches_the_model(agent, scope, desk):
    await desk.run("pack", "install", "--from-path", SAMPLES / "tiny-pack", "--agent", agent, "--scope", scope)
    [request] = await desk.converse(agent, "Hello")
    assert ROUTE in request and ".amp/tiny-pack/memory/" in request


async def test_codex_gets_the_pack_when_an_override_hides_its_usual_file(desk):
    (desk.repository / "AGENTS.override.md").write_text("Be brief.\n")
    await desk.run("pack", "install", "--from-path", SAMPLES / "tiny-pack", "--agent", "codex")
    assert ROUTE in (await desk.converse("codex", "Hello"))[0]
