"""A pack that a caller sent, held to the same gates as on their own machine."""

from dataclasses import dataclass

from wellworn.packs.capabilities import Capability
from wellworn.packs.checks import validate
from wellworn.packs.errors import PackError
from wellworn.packs.pack import Pack
from wellworn.packs.primitives import Primitive
from wellworn_app.compute import compute
from wellworn_app.errors import Invalid


@dataclass(frozen=True)
class Upload:
    pack: Pack
    capabilities: list[Capability]

    @property
    def primitives(self) -> list[Primitive]:
        return [primitive for capability in self.capabilities for primitive in capability.primitives]

    @property
    def size(self) -> int:
        return sum(map(len, self.pack.files.values()))


async def read_upload(files: dict[str, bytes]) -> Upload:
    return await compute(_read, files, chars=sum(map(len, files.values())))


def _read(files: dict[str, bytes]) -> Upload:
    try:
        pack = Pack(files)
        return Upload(pack, validate(pack))
    except PackError as error:
        raise Invalid(str(error)) from None
