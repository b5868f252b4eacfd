from wellworn_app.jobs.message import Job


class EndIdleSession(Job):
    kind = "end_idle_session"
    as_member = True
    periodic = True
