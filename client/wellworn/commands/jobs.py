import click

from wellworn.terminal import connect, json_option, show
from wellworn.text_tables import table


@click.command("jobs")
@click.option("--failed", is_flag=True, help="Only those that used up their attempts.")
@click.option("--retry", is_flag=True, help="Run every job that has an error again, now.")
@json_option
def command(failed: bool, retry: bool, as_json: bool) -> None:
    """Show the org's unfinished and failed jobs, or retry them. For admins.

    Example: wellworn jobs --retry
    """
    if retry:
        done = connect().request("POST", "/v1/jobs/retry", json={})
        show(done, as_json, f"Retrying {done['retried']}.")
        return
    found = connect().request("GET", "/v1/jobs", params={"state": "failed" if failed else None})
    rows = table(found["items"], "id", "kind", "state", "failures", "error", "run_at")
    show(found, as_json, rows if found["items"] else "No job is waiting, running or failed.")
