"""Adding a project's mailbox."""

import time
from collections.abc import Iterable
from pathlib import Path

from agents.runtime.calls import Call
from agents.runtime.rights import Right, require
from agents.support import connections
from agents.support.events import MailboxAdded
from agents.support.mail_addresses import plain_address, server_of
from storage.auth.people import Person
from storage.config.sealing import seal
from storage.db import Reader, Tx, state
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.record import Record
from storage.runtime import outbox
from storage.runtime.events import publish
from storage.support import channels
from storage.support.channels import Channel, Medium
from storage.support.mailboxes import MailboxSettings, MailCursor, MailLogin

PASSWORD_NAME = "KIN_MAILBOX_PASSWORD"
EXPECTED, HANDED_OVER = "support.expected_mailbox", "support.mailbox_passwords"
EXPECTED_SECONDS = 3600


class MailboxPassword(Record):
    """A password from the chat that has not been tried yet."""

    project_id: str
    person_id: int
    address: outbox.Address
    login: MailLogin
    sealed: str


def how_to_add_mailbox(project_id: str) -> Phrase:
    return phrase(
        "To answer email too, tell me the address and its servers, or send {command}",
        command=f"/mailbox {project_id} ADDRESS IMAP SMTP",
    )


def login_of(address: str, imap: str, smtp: str, user: str | None, ca_file: Path | None = None) -> MailLogin:
    if (account := plain_address(address)) is None:
        raise KinError("{address} is not a mail address, such as help@shop.example.", address=address)
    servers = {"imap": server_of("imap", imap), "smtp": server_of("smtp", smtp)}
    return MailLogin(account=account, settings=MailboxSettings(user=user or account, ca_file=ca_file, **servers))


def check_password(login: MailLogin, password: str) -> None:
    if not (password + login.settings.user).isascii() or not password.isprintable():
        raise KinError("The login and the app password must each be one line of Latin letters, digits and signs.")


async def expect_password(tx: Tx, actor: Person, project_id: str, login: MailLogin) -> Phrase:
    """Only this person's password goes to these servers, and only while they can be expected to remember them."""
    await state.put(tx, f"{EXPECTED}:{actor.id}:{project_id}", [login, time.time() + EXPECTED_SECONDS])
    return phrase(
        "I will sign in to {imap} and {smtp} as {user}. Make an app password at your mail provider, and send it "
        "within an hour. I delete that message, and no model sees it.\n{command}",
        imap=str(login.settings.imap),
        smtp=str(login.settings.smtp),
        user=login.settings.user,
        command=f"/secret {project_id} {PASSWORD_NAME}=",
    )


async def take_password(call: Call, project_id: str, password: str) -> Phrase:
    """It is for the mailbox that the person has just named, or else a new password for the one that is connected."""
    expected = await state.get(call.tx, f"{EXPECTED}:{call.person.id}:{project_id}")
    if expected and expected[1] > time.time():
        login = MailLogin.model_validate(expected[0])
    elif not expected and (known := await channels.of_medium(call.tx, project_id, Medium.EMAIL)):
        login = MailLogin(account=known.account, settings=MailboxSettings.model_validate(known.settings))
    else:
        raise KinError("The password was not kept. {how}", how=how_to_add_mailbox(project_id))
    check_password(login, password)
    given = MailboxPassword(
        project_id=project_id,
        person_id=call.person.id,
        address=call.address,
        login=login,
        sealed=seal(call.app.home, password),
    )
    await state.put(call.tx, HANDED_OVER, [*await untried_passwords(call.tx), given])
    return phrase("Signing in to {address}…", address=login.account)


async def untried_passwords(db: Reader) -> list[MailboxPassword]:
    return [MailboxPassword.model_validate(one) for one in await state.get(db, HANDED_OVER) or ()]


async def forget_password(tx: Tx, tried: MailboxPassword, *, worked: bool) -> None:
    """After a failure the servers stay named, so that another password is all it takes."""
    await state.put(tx, HANDED_OVER, [one for one in await untried_passwords(tx) if one != tried] or None)
    if worked:
        await state.put(tx, f"{EXPECTED}:{tried.person_id}:{tried.project_id}", None)


def channel_of(project_id: str, login: MailLogin, sealed: str) -> Channel:
    return Channel(
        project_id=project_id,
        medium=Medium.EMAIL,
        account=login.account,
        name=login.account,
        sealed=sealed,
        settings=login.settings.model_dump(mode="json"),
    )


async def add_mailbox(tx: Tx, actor: Person, mailbox: Channel, end: MailCursor, already_there: Iterable[str]) -> None:
    """`already_there` are the fingerprints of the mail in the box, which is left alone.

    A mailbox that is only given a new password keeps its place, so mail that came while it was locked out is answered.
    """
    require(actor, Right.OWN)
    await projects.get(tx, mailbox.project_id)
    known = await channels.with_account(tx, Medium.EMAIL, mailbox.account)
    if known and known.id != mailbox.id:
        raise KinError("{name} already serves {project}.", name=known.name, project=known.project_id)
    await connections.connect(tx, mailbox)
    if known is None:
        await channels.advance(tx, mailbox.id, end, already_there)
    elif known.settings != mailbox.settings:  # Another server may use the same numbers for other mail.
        place = MailCursor.model_validate(await channels.cursor(tx, mailbox.id))
        await channels.advance(tx, mailbox.id, place.model_copy(update={"uid": 0}))
    await publish(tx, MailboxAdded(project_id=mailbox.project_id, person_id=actor.id, address=mailbox.account))
