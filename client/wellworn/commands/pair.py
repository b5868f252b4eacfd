import click

from wellworn.terminal import connect, json_option, show


@click.command()
@click.option("--name", default="browser extension", show_default=True, help="What `wellworn key list` calls it.")
@json_option
def command(name: str, as_json: bool) -> None:
    """Let the browser extension use this server, with a key of its own that can read and write.

    Example: wellworn pair
    """
    client = connect()
    issued = client.request("POST", "/v1/keys", json={"name": name, "abilities": ["read", "write"]})
    line = f"{client.url}/#{issued['key']}"
    told = f"Paste this line into the extension's options, and nowhere else:\n\n    {line}\n\n"
    show({"id": issued["id"], "line": line}, as_json, f"{told}To end the pairing: wellworn key revoke {issued['id']}")
