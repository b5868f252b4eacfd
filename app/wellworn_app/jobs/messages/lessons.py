from wellworn_app.jobs.message import Job


class LearnFromSession(Job):
    kind = "learn_from_session"
    as_member = True


class JudgeSession(Job):
    kind = "judge_session"
    as_member = True
    calls_model = True


class ReflectOnSessions(Job):
    kind = "reflect_on_sessions"
    as_member = True
    calls_model = True


class MeasureLessons(Job):
    kind = "measure_lessons"


class EmbedLessons(Job):
    kind = "embed_lessons"


class SweepLessons(Job):
    """Takes up what a new model, or one that was away, has left to do."""

    kind = "sweep_lessons"
    periodic = True
