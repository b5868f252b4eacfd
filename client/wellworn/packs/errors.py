from wellworn.errors import WellwornError


class PackError(WellwornError):
    """A pack, key or rules file that cannot be used. The message names the cause."""
