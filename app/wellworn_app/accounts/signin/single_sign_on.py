"""Signing in through an org's provider. Who someone is there is its issuer and subject, never their address."""

import base64
import hashlib
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

import msgspec
from cryptography.exceptions import InvalidTag
from sqlalchemy import delete, insert, select

from wellworn_app.accounts import names
from wellworn_app.accounts.signin import accept_link, cookies, former_members, invitations, passwords, providers
from wellworn_app.accounts.signin.accept_link import Link
from wellworn_app.accounts.signin.events import SignInEvent
from wellworn_app.accounts.signin.models import ProviderRow
from wellworn_app.accounts.signin.tables import identities, links
from wellworn_app.accounts.signin.throttle import Limit, network, spend
from wellworn_app.accounts.signin.visit import Visit
from wellworn_app.accounts.tables import members
from wellworn_app.context import Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.errors import Conflict, Forbidden, Invalid, NotFound, Problem

if TYPE_CHECKING:
    from wellworn_app.accounts.signin.oidc import Identity

_SECONDS = 15 * 60
_STALE = "This sign-in was begun too long ago, or in another browser. Start again."


class SignInState(msgspec.Struct):
    """A sign-in's state while the person is at the provider.

    It is in an encrypted cookie, so any replica can finish it.
    """

    settings: bytes
    state: str
    nonce: str
    verifier: str
    until: float
    next_path: str
    link: str | None
    linking: UUID | None


class Redirect(NamedTuple):
    """Where to send the browser, and the cookie to set on the way."""

    url: str
    cookie: str


class LinkStatus(NamedTuple):
    issuer: str | None
    """Of the member's org, if it has a provider."""
    is_linked: bool


async def begin(
    visit: Visit, org: str, next_path: str, *, link: str | None = None, linking: UUID | None = None
) -> Redirect:
    """Start a sign-in.

    Returns the provider's URL and the state's cookie. `linking` is a member who adds this identity.
    """
    provider = await _provider(visit, org)
    begun = await providers.client(visit.runtime, provider).begin(providers.redirect_uri(visit.base_url, provider.org))
    kept = begun["state"], begun["nonce"], begun["code_verifier"]
    saved = SignInState(_version(provider), *kept, time.time() + _SECONDS, next_path, link, linking)
    sealed = visit.runtime.sealer.seal(msgspec.msgpack.encode(saved), b"journey")
    return Redirect(begun["url"], base64.urlsafe_b64encode(sealed).decode().rstrip("="))


async def finish(visit: Visit, cookie: str, sealed: str, org: str, answer: Mapping[str, str]) -> Redirect:
    """Handle the provider's callback. Returns the path to go on to, and the browser's new cookie."""
    provider, who = await _provider(visit, org), None
    try:
        saved = _decrypted_state(visit, sealed)
        if (saved.settings, saved.state) != (
            _version(provider),
            answer.get("state"),
        ) or saved.until < time.time():
            raise Invalid(_STALE)
        if saved.linking and saved.linking not in [each.member_id for each in await cookies.sign_ins(visit, cookie)]:
            raise Invalid(_STALE)
        link = await accept_link.look_up(visit, saved.link) if saved.link else None
        back = providers.redirect_uri(visit.base_url, provider.org)
        who = await providers.client(visit.runtime, provider).identify(back, answer, saved.nonce, saved.verifier)
        async with visit.in_org(provider.org_id).transaction() as tx:
            member_id = await _member(tx, provider, who, link, saved.linking)
            return Redirect(saved.next_path, await cookies.begin(visit, tx, cookie, [member_id], "provider"))
    except Problem:
        named = {"email": who.email[:254]} if who and who.email else {}
        visit.in_org(provider.org_id).audit_later(SignInEvent.REFUSED, method="provider", ip=visit.ip, **named)
        raise


async def link_status(visit: Visit, sign_in: cookies.SignIn) -> LinkStatus:
    """Whether the member has linked an identity at their org's provider."""
    if not (provider := await providers.of_org(visit.runtime, sign_in.org)):
        return LinkStatus(None, False)
    theirs = select(identities).where(identities.c.member_id == sign_in.member_id)
    async with visit.runtime.database.connect() as db:
        return LinkStatus(provider.issuer, bool(await db.first(theirs.where(identities.c.issuer == provider.issuer))))


async def unlink(visit: Visit, sign_in: cookies.SignIn) -> None:
    if not await passwords.is_set(visit, sign_in):
        raise Conflict("This is your only way to sign in. Ask the server's operator for a link to set a password.")
    async with visit.in_org(sign_in.org_id, sign_in.member_id).transaction() as tx:
        await tx.execute(delete(identities).where(identities.c.member_id == sign_in.member_id))
        tx.audit(SignInEvent.IDENTITY_UNLINKED, sign_in.member_id)


async def _member(tx: Tx, provider: ProviderRow, who: "Identity", link: Link | None, linking: UUID | None) -> UUID:
    identity = {"org_id": provider.org_id, "issuer": provider.issuer, "subject": who.subject}
    theirs = select(identities.c.member_id).filter_by(**identity).scalar_subquery()
    known = await tx.first(select(members).where(members.c.id == theirs))
    if known and not known.removed_at and not link and not linking:
        return known.id  # type: ignore[no-any-return]
    if not link and not linking and who.verified:
        link = await _invitation(tx, who.email)
    if known and (link or linking) and known.id != (link.member_id if link else linking):
        raise Forbidden("That account at the provider belongs to another member. Sign in there as yourself.")
    if linking:
        member_id = linking
    elif link:
        if who.email != link.email and not known:
            raise Forbidden(f"This link is for {link.email}. Sign in to the provider with that address.")
        member_id = await accept_link.redeem(tx, link, known.id if known else None)
    elif known or await former_members.contains(tx, who.email, provider.issuer, who.subject):
        raise Forbidden("You were removed from this org. Ask one of its admins for an invitation.")
    elif who.verified and who.email.rpartition("@")[2] in provider.domains:
        member_id = await accept_link.admit(tx, names.email(who.email), "member", provider.team_id)
    else:
        raise Forbidden(
            "This org admits the people it invites, and verified addresses at its own domains. Ask for an invitation."
        )
    await tx.execute(delete(identities).where(identities.c.member_id == member_id))
    await tx.execute(insert(identities).values(member_id=member_id, **identity))
    tx.audit(SignInEvent.IDENTITY_LINKED, member_id, issuer=provider.issuer)
    return member_id


async def _invitation(tx: Tx, email: str) -> Link | None:
    """Find the open invitation of an address. It is never the operator's link, which is for its holder alone."""
    ours = invitations.usable_links().where(links.c.org_id == tx.caller.org_id, links.c.inviter_id.is_not(None))
    row = await tx.first(ours.where(links.c.email == email))
    return to_struct(row, Link) if row else None


async def _provider(visit: Visit, org: str) -> ProviderRow:
    await spend(visit, Limit(f"provider {network(visit.ip)}", 2000))
    if not (provider := await providers.of_org(visit.runtime, org)):
        raise NotFound(f"There is no single sign-on for {org[:80]!r}. Check the org's name, or use your password.")
    return provider


def _version(provider: ProviderRow) -> bytes:
    """A fingerprint of the provider's settings, new at each save.

    Without it, an admin could swap in a provider that catches a member's code, swap back, and finish a sign-in of their
    own with that code.
    """
    return hashlib.sha256(provider.client_secret).digest()


def _decrypted_state(visit: Visit, sealed: str) -> SignInState:
    try:
        plain = visit.runtime.sealer.open(base64.urlsafe_b64decode(sealed + "=="), b"journey")
    except (ValueError, KeyError, InvalidTag):
        raise Invalid(_STALE) from None
    return msgspec.msgpack.decode(plain, type=SignInState)
