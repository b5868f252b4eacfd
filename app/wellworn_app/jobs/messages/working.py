from wellworn_app.jobs.message import Job


class ExpireWorkingItems(Job):
    kind = "expire_working_items"
    periodic = True
