"""Properties of the rule that decides where a write goes."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from hypothesis import given
from hypothesis import strategies as st

from wellworn_app.access.caller import Caller, Share, Space, Team

DAYS = st.integers(0, 3).map(lambda day: datetime(2027, 1, 1, tzinfo=UTC) + timedelta(day))
PROJECTS = st.sampled_from(["acme/shop", "acme/api", "acme-rival/shop", None])
COVERS = {"acme/shop": {"acme/shop"}, "acme/*": {"acme/shop", "acme/api"}, "other/*": set()}
SHARES = st.lists(st.builds(Share, st.sampled_from(sorted(COVERS)), DAYS), max_size=2)


@st.composite
def callers(draw):
    org = uuid4()
    teams = [
        Team(team := uuid4(), f"team-{number}", Space(team, org, "team"), shares=tuple(shares))
        for number, shares in enumerate(draw(st.lists(SHARES, max_size=3)))
    ]
    spaces = (Space(uuid4(), org, "mine"), *(team.space for team in teams), Space(org, org, "org"))
    return Caller(org_id=org, member_id=spaces[0].id, spaces=spaces, teams=tuple(teams))


@given(callers(), PROJECTS, DAYS)
def test_a_write_with_no_scope_is_shared_only_with_the_one_team_that_had_its_project(caller, project, captured_at):
    had_it = [
        team.space
        for team in caller.teams
        if any(project in COVERS[share.pattern] and share.shared_at <= captured_at for share in team.shares)
    ]

    assert caller.writable(None, project, captured_at) == (had_it[0] if len(had_it) == 1 else caller.mine)


@given(callers().filter(lambda caller: caller.teams), st.sampled_from(["mine", "team", "org"]), PROJECTS)
def test_a_named_scope_is_never_widened_and_reads_back_what_it_wrote(caller, scope, project):
    space = caller.writable(scope, project)

    assert space.scope == scope
    assert caller.readable(scope, project) == [space]
