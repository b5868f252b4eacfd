from wellworn_app.jobs.message import Job


class ScanEpisodes(Job):
    """Subjects and plainly stated facts in a space's new episodes. A trigger on `claims` asks for it too."""

    kind = "scan_episodes"


class ExtractFacts(Job):
    """A model reads a space's new episodes, or with a target, one that was set aside after a failure."""

    kind = "extract_facts"
    calls_model = True
