from wellworn_app.jobs.message import Job


class ExpireReceipts(Job):
    kind = "expire_receipts"
    periodic = True
