"""What people can do about clients, their tickets and their bots."""

from typing import Annotated, Literal

from pydantic import Field

from agents.execution.team.briefing import pictures
from agents.runtime.bindings import ActionButton, IntakeAction, RestRoute, SlashCommand
from agents.runtime.calls import Call
from agents.runtime.operations import operation
from agents.runtime.parameters import Id, InProject, Limit, NonEmpty, Offset
from agents.runtime.rights import Right
from agents.support import clients, combined, connections, delivery, editing, mailboxes, notices, ticketing, views
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime import outbox
from storage.support.channels import Medium
from storage.support.conversations import ConversationState
from storage.support.tickets import TicketStage

MailServerName = Annotated[str, Field(description="HOST or HOST:PORT.")]


@operation(phrase("List clients' tickets"), rest="GET /tickets")
async def list_tickets(
    call: Call, project: InProject = None, stage: TicketStage | None = None, limit: Limit = 50, offset: Offset = 0
) -> list[views.TicketView]:
    """Their text comes from strangers."""
    return await views.list_tickets(call.db, call.person, project, [stage] if stage else TicketStage, limit, offset)


@operation(phrase("List conversations with clients"), rest="GET /conversations")
async def list_conversations(
    call: Call, project: InProject = None, limit: Limit = 50, offset: Offset = 0
) -> list[views.ConversationLine]:
    return await views.list_conversations(call.db, call.person, project, limit, offset)


@operation(phrase("Show a conversation with a client"), rest="GET /conversations/{conversation}")
async def read_conversation(
    call: Call, conversation: Id, limit: Limit = 50, offset: Offset = 0
) -> views.ConversationView:
    """`offset` counts back from the latest message."""
    return await views.conversation_view(call.db, call.person, conversation, limit, offset)


@operation(
    phrase("Write to a client"),
    Right.WORK,
    approves=True,
    rest=RestRoute("POST /conversations/{conversation}/messages", status=202, blames="text"),
)
async def write_to_client(call: Call, conversation: Id, text: NonEmpty) -> None:
    """These are a person's own words, and go to the client as they are. What looks like a secret needs Approve."""
    if not await clients.ask_if_secret(call.tx, call.app.home, call.person, conversation, text):
        await clients.answer(call.tx, call.person, conversation, text)


@operation(
    phrase("Send a failed reply again"),
    Right.WORK,
    approves=True,
    rest=RestRoute("POST /replies/{message}/resend", status=202),
    button="resend MESSAGE",
)
async def resend_reply(call: Call, message: Id) -> Phrase:
    await delivery.resend(call.tx, call.person, message)
    return phrase("It is on its way.")


@operation(
    phrase("Say that you passed a waiting reply on yourself"), Right.WORK, approves=True, button="copied MESSAGE"
)
async def mark_reply_copied(call: Call, message: Id) -> Phrase:
    await delivery.mark_copied(call.tx, call.person, message)
    return phrase("Kin will not send it.")


@operation(phrase("Start a ticket and send its replies"), Right.WORK, approves=True, button="start_reply TASK SHOWN")
async def start_and_reply(call: Call, task: str, shown: str) -> Phrase:
    return await combined.start_and_reply(call.tx, call.person, task, shown)


@operation(phrase("Merge a fix, deploy it and tell its reporters"), Right.OWN, approves=True, button="ship TASK SHOWN")
async def ship_and_tell(call: Call, task: str, shown: str) -> Phrase:
    return await combined.ship_and_tell(call.tx, call.person, task, shown)


@operation(
    phrase("Take over a conversation, hand it back or block it"),
    Right.WORK,
    rest=RestRoute("PATCH /conversations/{conversation}", status=204),
)
async def set_standing(call: Call, conversation: Id, standing: ConversationState) -> None:
    """`taken` silences the bot, `blocked` ignores the client, and `open` hands back to the bot."""
    await clients.set_standing(call.tx, call.person, conversation, standing)


@operation(phrase("Show the next client who waits"), writes=True, button=ActionButton("clients_next", proposes=True))
async def show_next_client(call: Call) -> Phrase | None:
    return None if await notices.show_next(call.tx, call.person, call.address) else phrase("No client waits for you.")


@operation(
    phrase("Join a ticket to a task"),
    Right.WORK,
    chat=SlashCommand(
        "/join TICKET TASK",
        example="SHOP-5 SHOP-4",
        hint=phrase("Say which ticket joins which task: /join SHOP-5 SHOP-4"),
    ),
)
async def join_ticket(call: Call, ticket: str, task: str) -> Phrase:
    await ticketing.join(call.tx, call.person, ticket, task)
    return phrase("Joined. Its reporters will hear when {task} is live.", task=task.upper())


@operation(
    phrase("Pass on a client's message"),
    Right.WORK,
    intake=IntakeAction("relay", on_material=True, guide="a client's message gets a ticket and a reply to copy."),
)
async def relay_message(call: Call, project: str) -> None:
    words, screenshots = call.message.material or call.message.text, pictures(call.message.attachments)
    await clients.relay(call.tx, call.person, project, words, call.address, pictures=screenshots)


@operation(phrase("Show every client bot with its settings"), rest="GET /desks", cli="client-bot list")
async def list_client_bots(call: Call) -> list[views.DeskView]:
    return await views.list_bots(call.db, call.app.config.now, call.person)


@operation(phrase("Disconnect a client bot and forget its token"), Right.OWN, cli="client-bot remove PROJECT")
async def remove_client_bot(call: Call, project: str) -> Phrase:
    """Conversations and settings stay."""
    await connections.remove(call.tx, call.person, project, Medium.TELEGRAM)
    return phrase("The bot is disconnected, and its token is forgotten.")


@operation(
    phrase("Connect a mailbox that clients write to"),
    Right.OWN,
    chat=SlashCommand(
        "/mailbox PROJECT ADDRESS IMAP SMTP [USER]",
        example="shop help@shop.example imap.shop.example smtp.shop.example",
    ),
)
async def connect_mailbox(
    call: Call, project: str, address: str, imap: MailServerName, smtp: MailServerName, user: str | None = None
) -> Phrase:
    """Kin then asks for the password, which no model sees."""
    found = await projects.get(call.tx, project)
    return await mailboxes.expect_password(
        call.tx, call.person, found.id, mailboxes.login_of(address, imap, smtp, user)
    )


@operation(phrase("Disconnect a mailbox and forget its password"), Right.OWN, cli="mailbox remove PROJECT")
async def remove_mailbox(call: Call, project: str) -> Phrase:
    """Conversations and settings stay."""
    await connections.remove(call.tx, call.person, project, Medium.EMAIL)
    return phrase("The mailbox is disconnected, and its password is forgotten.")


@operation(
    phrase("Change what a client bot says and does"),
    Right.WORK,
    approves=True,
    rest="POST /projects/{project}/desk",
    cli="client-bot set PROJECT FIELD [TEXT]",
)
async def edit_client_bot(
    call: Call,
    project: str,
    field: Annotated[
        str, Field(description="replies, budget, welcome, voice, faq, facts, issues, topics or keywords.")
    ],
    text: Annotated[str, Field(description="The value, or one more entry of a list.")] = "",
    remove: Annotated[bool, Field(description="Take the entry out, or reset the value.")] = False,
) -> Phrase:
    if not (text or remove):
        raise KinError("Give the text too, or --remove.")
    await editing.edit_desk(call.tx, call.person, project, editing.Edit(field=field, text=text, remove=remove))
    await outbox.redraw(call.tx, f"desk:{project.lower()}")
    return phrase("Saved")


@operation(
    phrase("Propose to change what a client bot says"),
    Right.WORK,
    intake=IntakeAction(
        "client_bot",
        guide="edit a support bot. `text` sets the welcome or voice, or is one entry: question and answer, forbidden"
        " topic, escalation keyword, public fact or issue.",
    ),
)
async def propose_client_bot_edit(
    call: Call,
    project: str,
    field: Literal["welcome", "faq", "voice", "topics", "keywords", "facts", "issues"],
    text: str,
    remove: bool = False,
) -> None:
    edit = editing.Edit(field=field, text=text, remove=remove)
    await editing.propose(call.tx, call.person, project, edit, call.address)


@operation(phrase("Add an answer to the FAQ"), Right.WORK, approves=True, button="faq MESSAGE")
async def add_to_faq(call: Call, message: Id) -> Phrase:
    await editing.add_answer_to_faq(call.tx, call.person, message)
    return phrase("Added to the FAQ")
