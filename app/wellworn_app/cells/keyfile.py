"""An AMP server's key file, imported as service keys so that the agents' keys keep working."""

import json
import re
from collections import Counter

from sqlalchemy import select, update

from wellworn_app.accounts import keys, orgs
from wellworn_app.accounts.tables import credentials, members
from wellworn_app.context import Context
from wellworn_app.errors import Conflict, Invalid

OWN_TEAM = "amp"
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}", re.I)


def parse(data: bytes) -> dict[str, bytes]:
    """Parse a key file into each agent's key digest."""
    try:
        pairs = json.loads(data, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The key file is not JSON: {error}.") from None
    if not isinstance(pairs, tuple) or not pairs:
        raise Invalid('The key file must be one JSON object, such as {"my-agent": "sha256:…"}, and not empty.')
    for agent, digest in pairs:
        if not 0 < len(agent) <= 200 or not agent.isprintable() or agent != agent.strip():
            raise Invalid(f"{agent[:80]!r} is not a usable agent id: it takes 1 to 200 characters, with no padding.")
        if not isinstance(digest, str) or not _DIGEST.fullmatch(digest):
            raise Invalid(f"The value for {agent!r} is not 'sha256:' and 64 hex digits. The file holds no plain keys.")
    digests = {agent: bytes.fromhex(digest[7:]) for agent, digest in pairs}
    uses = Counter([*(agent for agent, _ in pairs), *digests.values()])
    if repeated := [agent for agent, digest in digests.items() if uses[agent] > 1 or uses[digest] > 1]:
        raise Invalid(f"A key names one agent. List {', '.join(repeated[:5])} once each, with keys of their own.")
    return digests


async def import_keys(operator: Context, digests: dict[str, bytes], team: str | None = None) -> list[str]:
    """Store the agents' keys as service keys, all or none. Returns the agents whose keys are new."""
    added = []
    async with operator.transaction() as tx:
        for agent, digest in digests.items():
            known = await tx.first(
                select(credentials.c.agent, members.c.org_id)
                .outerjoin(members, members.c.id == credentials.c.member_id)
                .where(credentials.c.digest == digest)
            )
            if known and tuple(known) != (agent, tx.caller.org_id):
                raise Conflict(f"The key of {agent!r} already belongs to another agent or org. Give it a new key.")
            if not known:
                # A key reads its team's memory, which these could not do before. So by default they get an empty team.
                if team is None:
                    await orgs.ensure_team(tx, OWN_TEAM)
                draft = keys.NewServiceKey(agent, scope="team", team=team or OWN_TEAM, agent=agent)
                issued = await keys.add_service_key(tx, draft)
                await tx.execute(update(credentials).where(credentials.c.id == issued.id).values(digest=digest))
                added.append(agent)
    return added
