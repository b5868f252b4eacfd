from datetime import timedelta
from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.jobs.messages import lessons as jobs
from wellworn_app.lessons import embedding, judging, learning, measuring, reflecting
from wellworn_workers.handlers import handles

learn_from_session = handles(jobs.LearnFromSession)(learning.learn)
judge_session = handles(jobs.JudgeSession)(judging.judge)
reflect_on_sessions = handles(jobs.ReflectOnSessions)(reflecting.reflect)
measure_lessons = handles(jobs.MeasureLessons)(measuring.measure)
embed_lessons = handles(jobs.EmbedLessons)(embedding.embed_waiting)


@handles(jobs.SweepLessons, every=timedelta(minutes=30), at_start=True)
async def sweep_lessons(ctx: Context, space_id: UUID) -> None:
    async with ctx.transaction() as tx:
        await judging.catch_up(tx, space_id)
    await embedding.embed_waiting(ctx, space_id)
