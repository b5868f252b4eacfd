from wellworn.main import Commands

command = Commands(
    "operator",
    "Manage the store directly, with the server's environment. These work whether or not the server runs.",
    "wellworn_cli.operator",
)
