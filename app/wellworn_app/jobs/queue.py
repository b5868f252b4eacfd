"""The queue, in the job table. A running job's `run_at` ends its lease, and its attempt is a fencing token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from wellworn_app.db.database import Db
from wellworn_app.jobs.job import Job, Work

ATTEMPTS = 5
# The delay of a job that every write asks for, so that a run of writes shares one.
SOON = timedelta(milliseconds=100)

_OLDEST_DUE = """state <> 'failed' AND run_at <= now() AND kind = ANY($1) AND (state = 'running' OR NOT EXISTS (
    SELECT FROM jobs twin WHERE (twin.space_id, twin.kind, twin.target, twin.state)
        = (job.space_id, job.kind, job.target, 'running') OFFSET 0))
ORDER BY run_at LIMIT 1 FOR UPDATE SKIP LOCKED"""
_PERIODIC = f"SELECT id FROM jobs job WHERE periodic AND {_OLDEST_DUE}"
# Of the org that was served longest ago. It hops through the index from org to org, so idle ones cost nothing.
_BY_TURNS = f"""WITH RECURSIVE busy (id) AS (
    (SELECT org_id FROM jobs WHERE state <> 'failed' AND NOT periodic ORDER BY org_id LIMIT 1)
    UNION ALL
    SELECT (
        SELECT org_id FROM jobs WHERE state <> 'failed' AND NOT periodic AND org_id > busy.id ORDER BY org_id LIMIT 1
    ) FROM busy WHERE id IS NOT NULL
)
SELECT due.id FROM (
    SELECT id FROM busy ORDER BY (SELECT served_at FROM job_turns WHERE org_id = busy.id) NULLS FIRST OFFSET 0
) turn, LATERAL (SELECT id FROM jobs job WHERE org_id = turn.id AND NOT periodic AND {_OLDEST_DUE}) due LIMIT 1"""


@dataclass(frozen=True)
class Claim:
    id: int
    space_id: UUID
    kind: str
    target: UUID
    attempt: int
    failures: int


class LeaseLost(Exception):
    """Another worker took the job over, so this one's result must not commit."""


async def enqueue(db: Db, org_id: UUID, delays: Mapping[Work, timedelta]) -> None:
    # The update locks a job that already waits, so that no worker can take it before this transaction commits.
    ordered = sorted(delays, key=lambda work: (work.space_id, work.job.kind, work.target))
    await db.raw.execute(
        """INSERT INTO jobs (org_id, space_id, kind, target, periodic, run_at)
        SELECT $1, s, k, t, p, now() + d FROM unnest($2::uuid[], $3::text[], $4::uuid[], $5::bool[], $6::interval[])
            AS asked (s, k, t, p, d)
        ON CONFLICT (space_id, kind, target, state) DO UPDATE
        SET run_at = CASE WHEN jobs.failures > 0 THEN jobs.run_at ELSE least(jobs.run_at, excluded.run_at) END""",
        org_id,
        [work.space_id for work in ordered],
        [work.job.kind for work in ordered],
        [work.target for work in ordered],
        [work.job.periodic for work in ordered],
        [delays[work] for work in ordered],
    )


async def enqueue_recurring(db: Db, job: Job) -> None:
    """Keep one instance of a recurring job waiting in each space where it applies."""
    if job.every:
        await db.raw.execute(
            """INSERT INTO jobs (org_id, space_id, kind, target, periodic, run_at)
            SELECT org_id, spaces.id, $1, spaces.id, true, now() + $2 FROM orgs JOIN spaces ON org_id = orgs.id
            WHERE settings ? $3 ORDER BY spaces.id ON CONFLICT DO NOTHING""",
            job.kind,
            job.every,
            job.with_setting,
        )


async def claim(db: Db, kinds: Sequence[str], lease: timedelta, *, periodic_first: bool = False) -> Claim | None:
    """Claim the next due job. A lease that ran out counts as a failure."""
    first, second = (_PERIODIC, _BY_TURNS) if periodic_first else (_BY_TURNS, _PERIODIC)
    row = await db.raw.fetchrow(
        f"""WITH claimed AS (
            UPDATE jobs SET state = 'running', attempt = attempt + 1, run_at = now() + $2,
                failures = failures + (state = 'running')::int
            WHERE id = (SELECT coalesce(({first}), ({second}))) RETURNING *
        ), turn AS (
            INSERT INTO job_turns SELECT org_id, clock_timestamp() FROM claimed
            ON CONFLICT (org_id) DO UPDATE SET served_at = excluded.served_at
        )
        SELECT id, space_id, kind, target, attempt, failures FROM claimed""",
        kinds,
        lease,
    )
    return Claim(*row) if row else None


async def extend(db: Db, job: Claim, lease: timedelta) -> None:
    await db.raw.execute(
        "UPDATE jobs SET run_at = now() + $3 WHERE id = $1 AND attempt = $2 AND state = 'running'",
        job.id,
        job.attempt,
        lease,
    )


async def complete(db: Db, job: Claim) -> None:
    """Mark a job done. This also clears an earlier failure of the same work."""
    done = await db.raw.fetch(
        """DELETE FROM jobs WHERE (space_id, kind, target) = ($3, $4, $5)
        AND (state = 'failed' OR (id, attempt, state) = ($1, $2, 'running')) RETURNING id""",
        job.id,
        job.attempt,
        job.space_id,
        job.kind,
        job.target,
    )
    if job.id not in [row["id"] for row in done]:
        raise LeaseLost


async def release(db: Db, job: Claim, run_at: datetime | None, failures: int, error: str | None) -> None:
    """Put the job back to wait until `run_at`, or with None, mark it failed. It merges with a twin in that state."""
    await db.raw.execute(
        """WITH job AS (DELETE FROM jobs WHERE (id, attempt, state) = ($1, $2, 'running') RETURNING *)
        INSERT INTO jobs (org_id, space_id, kind, target, periodic, created_at, state, run_at, failures, error)
        SELECT org_id, space_id, kind, target, periodic, created_at, $3, coalesce($4, now()), $5, $6 FROM job
        ON CONFLICT (space_id, kind, target, state) DO UPDATE SET failures = excluded.failures, error = excluded.error,
            run_at = CASE WHEN excluded.error IS NULL THEN least(jobs.run_at, excluded.run_at)
                ELSE excluded.run_at END""",
        job.id,
        job.attempt,
        "waiting" if run_at else "failed",
        run_at,
        failures,
        error,
    )


async def retry(db: Db, org_id: UUID, job_id: int | None) -> int:
    """Make the org's jobs that have an error due now, with all their attempts again."""
    revived = await db.raw.fetch(
        """WITH stopped AS (
            DELETE FROM jobs WHERE org_id = $1 AND state <> 'running' AND error IS NOT NULL AND id = coalesce($2, id)
            RETURNING org_id, space_id, kind, target, periodic
        ) SELECT DISTINCT * FROM stopped""",
        org_id,
        job_id,
    )
    await db.raw.executemany(
        """INSERT INTO jobs (org_id, space_id, kind, target, periodic) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (space_id, kind, target, state) DO UPDATE SET run_at = now(), failures = 0, error = NULL""",
        revived,
    )
    return len(revived)


async def try_failed_again(db: Db, *, at_once: bool = False) -> None:
    """Retry failed jobs: each hour for a day, then each day, so that an outage mends unaided."""
    await db.raw.execute(
        """INSERT INTO jobs (org_id, space_id, kind, target, periodic, created_at, failures, error)
        SELECT org_id, space_id, kind, target, periodic, created_at, $1, error FROM jobs
        WHERE state = 'failed' AND ($2 OR run_at < now()
            - CASE WHEN created_at > now() - interval '1 day' THEN interval '1 hour' ELSE interval '1 day' END)
        ON CONFLICT DO NOTHING""",
        ATTEMPTS - 1,
        at_once,
    )
