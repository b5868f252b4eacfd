"""Which value supersedes which: from the claims of one slot to its facts.

Only event time counts, so the order of arrival changes nothing.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from wellworn_app.facts.wording import fold


class Stated(NamedTuple):
    id: UUID
    value_key: str
    quote: str
    denies: bool
    stated_from: datetime
    stated_until: datetime | None
    adds: bool = False
    kept_until: datetime | None = None


class Standing(NamedTuple):
    """The fact that a claim belongs to. A denial belongs to none."""

    fact_id: UUID | None
    valid_from: datetime
    valid_to: datetime | None
    superseded_by: UUID | None
    support: int


@dataclass
class _Run:
    """Claims that agree, from the first until something ends them."""

    first: Stated
    valid_to: datetime | None
    claims: list[Stated] = field(default_factory=list)
    ended_by: UUID | None = None
    kept_until: datetime | None = None
    """Set if a person undid its supersession."""

    def holds_at(self, moment: datetime) -> bool:
        return self.valid_to is None or (self.valid_to >= moment and not self.ended_by)

    def gives_way_to(self, claim: Stated, is_repeat: bool) -> bool:
        """Whether a claim may end this run.

        A value that a person restored outlasts what had superseded it, however often that is said again.
        """
        return self.kept_until is None or (claim.stated_from > self.kept_until and not is_repeat)


def standings(claims: Collection[Stated]) -> dict[UUID, Standing]:
    runs: list[_Run] = []
    holding: dict[str, _Run] = {}
    settled: dict[UUID, Standing] = {}
    kept = {value: until for until, value in sorted((c.kept_until, c.value_key) for c in claims if c.kept_until)}
    for claim in sorted(claims, key=lambda each: (each.stated_from, each.id)):
        run = holding.get(claim.value_key)
        run = run if run and run.holds_at(claim.stated_from) else None
        # What was corrected in the instant that it was said never held.
        was_corrected = claim.stated_until == claim.stated_from
        if claim.denies or was_corrected:
            if run and not was_corrected:
                run.valid_to, run.ended_by = claim.stated_from, claim.id
            settled[claim.id] = Standing(None, claim.stated_from, None, None, 0)
            continue
        if not claim.adds and not (run and run.kept_until):
            others = [each for each in holding.values() if each is not run and each.holds_at(claim.stated_from)]
            for other in others:
                if other.gives_way_to(claim, is_repeat=run is not None):
                    other.valid_to, other.ended_by = claim.stated_from, claim.id
            holding = {each.first.value_key: each for each in others if not each.ended_by}
        if run:
            run.valid_to = run.valid_to and claim.stated_until and max(run.valid_to, claim.stated_until)
        else:
            until = kept.get(claim.value_key)
            run = _Run(claim, claim.stated_until, kept_until=until if until and until >= claim.stated_from else None)
            runs.append(run)
        run.claims.append(claim)
        holding[claim.value_key] = run
    fact_of = {claim.id: first for run in runs for first in [min(c.id for c in run.claims)] for claim in run.claims}
    for run in runs:
        successor = fact_of.get(run.ended_by) if run.ended_by else None
        support = len({fold(claim.quote) for claim in run.claims})
        standing = Standing(fact_of[run.first.id], run.first.stated_from, run.valid_to, successor, support)
        settled |= {claim.id: standing for claim in run.claims}
    return settled
