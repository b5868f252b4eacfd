"""The commands that make keys, and sign and verify packs."""

from pathlib import Path

import click

from wellworn.atomic_files import write_files
from wellworn.commands.pack.options import (
    FOLDER,
    key_from_environment,
    named_public_key,
    print_json,
    public_key_option,
    say,
    warn,
    warn_of_skipped_text,
)
from wellworn.packs import keys, signatures
from wellworn.packs.checks import validate
from wellworn.packs.errors import PackError
from wellworn.packs.pack import MANIFEST, read_pack, sha256
from wellworn.terminal import json_option


@click.command()
@click.option("--out", type=FOLDER, help="Where the private key goes. Default: ~/.amp/keys/signing.key")
@click.option("--force", is_flag=True, help="Replace a key pair that exists.")
def keygen(out: Path | None, force: bool) -> None:
    """Make an Ed25519 key pair for signing packs."""
    path = out or keys.default_key_path()
    public = keys.generate(path, force=force)
    say(f"Private key: {path}\nPublic key:  {keys.public_path(path)}\nFingerprint: {keys.fingerprint(public)}\n")
    say(keys.public_pem(public).rstrip())


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--key", type=FOLDER, help="Your private key's file. AMP_PRIVATE_KEY, when set, wins.")
def sign(folder: Path, key: Path | None) -> None:
    """Check a pack and sign it, in its manifest."""
    pack = read_pack(folder)
    warn_of_skipped_text(validate(pack))
    pem = key_from_environment("AMP_PRIVATE_KEY", key) or keys.read_pem(key or keys.default_key_path())
    pack = signatures.sign(pack, keys.load_private(pem))
    write_files({folder / MANIFEST: pack.files[MANIFEST]})
    if hidden := [path for path in pack.hashes if "/." in f"/{path}"]:
        warn(f"these hidden files are signed and will be shared: {', '.join(hidden)}")
    say(f"✓ Signed {pack.name}: {len(pack.hashes)} files, with key {pack.manifest.signer}")


@click.command()
@click.argument("folder", type=FOLDER)
@public_key_option
@json_option
def verify(folder: Path, public_key: str | None, as_json: bool) -> None:
    """Check a pack's signature against its author's public key.

    Example: wellworn pack verify ./shop-onboarding --public-key kim.pub
    """
    key = named_public_key(public_key)
    if not key:
        raise PackError("No public key, so the pack is unverified. Pass --public-key, or set AMP_PUBLIC_KEY.")
    try:
        pack = read_pack(folder)
        signer = signatures.verify(pack, [key])
    except PackError as error:
        say(f"✗ Signature INVALID\nError: {error}", err=True)
        raise SystemExit(1) from None
    digest = sha256(signatures.payload(pack))
    if as_json:
        print_json({"valid": True, "name": pack.name, "files": len(pack.hashes), "key": signer, "payload": digest})
    else:
        say(f"✓ Signature VALID\n  Pack: {pack.name}\n  Files: {len(pack.hashes)}\n  Key: {signer}")
        say(f"  Payload hash: {digest}")


COMMANDS = (keygen, sign, verify)
