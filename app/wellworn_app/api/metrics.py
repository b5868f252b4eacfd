from prometheus_client import Gauge, Histogram

REQUEST_SECONDS = Histogram(
    "wellworn_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.3, 1, 5),
)
JOBS = Gauge("wellworn_jobs", "Jobs that are not periodic, in all orgs.", ["kind", "state"])
OLDEST_JOB_SECONDS = Gauge("wellworn_oldest_due_job_seconds", "How long the oldest due job has waited for a worker.")
