"""Who is signed in, signing out, and the audit trail."""

from fastapi import APIRouter

from agents.access import Holder, revoke
from agents.teammates import audit_log
from bot.dashboard.caller import Limit, Listing, Me, Offset, listing
from storage.audit import Entry

router = APIRouter(tags=["team"])


@router.get("/session")
async def read_session(me: Me) -> Holder:
    return Holder(person=me.person, key=me.key)


@router.delete("/session", status_code=204)
async def sign_out(me: Me) -> None:
    """Revokes the token that this request carries."""
    async with me.db.transaction() as tx:
        await revoke(tx, me.person, me.key.id)


@router.get("/audit")
async def read_audit_trail(me: Me, limit: Limit = 50, offset: Offset = 0) -> Listing[Entry]:
    return listing(await audit_log(me.db, me.person, limit, offset), limit, offset)
