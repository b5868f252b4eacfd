from wellworn_app.jobs.message import Job


class AgeCells(Job):
    kind = "age_cells"
    periodic = True
