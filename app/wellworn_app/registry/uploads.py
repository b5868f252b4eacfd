"""A pack that a caller sent, held to the same gates as on their own machine."""

import asyncio
from dataclasses import dataclass

from wellworn.packs.checks import checked
from wellworn.packs.errors import PackError
from wellworn.packs.pack import Pack
from wellworn.packs.primitives import Primitive
from wellworn_app.errors import Invalid


@dataclass(frozen=True)
class Upload:
    pack: Pack
    primitives: list[Primitive]


async def opened(files: dict[str, bytes]) -> Upload:
    def read() -> Upload:
        pack = Pack(files)
        return Upload(pack, [primitive for capability in checked(pack) for primitive in capability.primitives])

    try:
        return await asyncio.to_thread(read)
    except PackError as error:
        raise Invalid(str(error)) from None
