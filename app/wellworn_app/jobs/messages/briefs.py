from wellworn_app.jobs.message import Job


class RefreshBriefs(Job):
    """Looks for the briefs of a space whose subjects have news."""

    kind = "refresh_briefs"


class WriteBrief(Job):
    kind = "write_brief"
    calls_model = True
