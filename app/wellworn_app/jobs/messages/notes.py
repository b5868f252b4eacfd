from wellworn_app.jobs.message import Job


class WriteNote(Job):
    """A trigger on `borrowings` asks for it too."""

    kind = "write_note"
    as_member = True


class SummariseSession(Job):
    kind = "summarise_session"
    as_member = True
    calls_model = True


class CatchUpNotes(Job):
    """Has a model summarise, a few at a time, the sessions that ended while there was none."""

    kind = "catch_up_notes"
