from wellworn_app.jobs.message import Job


class EmbedPassages(Job):
    kind = "embed_passages"


class RetryEmbedding(Job):
    kind = "retry_embedding"
    calls_model = True


class SweepIndex(Job):
    kind = "sweep_index"
    periodic = True
