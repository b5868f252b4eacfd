from wellworn_app.jobs.message import Job


class ExpireReceipts(Job):
    kind = "expire_receipts"
    periodic = True


class ApplyRetention(Job):
    kind = "apply_retention"
    periodic = True
