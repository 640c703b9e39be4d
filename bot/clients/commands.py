"""The owner's commands and buttons about clients and their bots."""

import re

from agents.runtime.approvals import decide
from agents.runtime.arguments import first_word, number
from agents.runtime.calls import Call
from agents.runtime.rights import Right, may
from agents.support import clients, erasure
from agents.support.learning_operations import learn_product, publish_folder, unpublish_folder
from agents.support.mailboxes import how_to_add_mailbox
from agents.support.operations import edit_client_bot, remove_client_bot, remove_mailbox
from bot.chat import pending_comments
from bot.chat.dispatcher import ReplyHandler
from bot.chat.operations import ChatCommand, CommandForm, Handler
from bot.clients.tokens import expect_managed
from storage.errors import KinError
from storage.phrases import Phrase, phrase
from storage.projects import projects
from storage.runtime import approvals
from storage.runtime.outbox import OutboxMessage
from storage.support import channels, conversations
from storage.support.channels import Medium
from storage.support.conversations import ConversationState

_REPLY_COMMAND = re.compile(r"/client(?:@\w+)?\s+(\S+)\s+reply\s+(.+)", re.IGNORECASE | re.DOTALL)
_FOLDER_VERBS = {"publish": publish_folder, "unpublish": unpublish_folder}
_STANDINGS = {
    "take": ConversationState.TAKEN,
    "block": ConversationState.BLOCKED,
    "open": ConversationState.OPEN,
    "unblock": ConversationState.OPEN,
}


async def support(call: Call, arg: str) -> Phrase | None:
    project, words = first_word(arg)
    if not project:
        await call.post("support")
    elif not words:
        await client_bot(call, project)
    else:
        await clients.relay(call.tx, call.person, project.rstrip(":,"), words, call.address)
    return None


async def client_bot(call: Call, arg: str) -> Phrase | None:
    name, rest = first_word(arg)
    field, value = first_word(rest)
    if not name:
        return await support(call, "")
    project_id, slot = (await projects.get(call.tx, name)).id, f"desk:{name.lower()}"
    if not field:
        await call.post("client_bot", slot=slot, project=project_id)
        if may(call.person, Right.OWN) and await channels.of_medium(call.tx, project_id, Medium.TELEGRAM) is None:
            await expect_managed(call, project_id)
        return None
    if rest.lower() == "remove":
        return await remove_client_bot.in_chat(call, project=project_id)
    if rest.lower().split() == ["mailbox", "remove"]:
        return await remove_mailbox.in_chat(call, project=project_id)
    if field.lower() == "mailbox":
        return how_to_add_mailbox(project_id)
    if field.lower() == "learn":
        return await learn_product.in_chat(call, project=project_id, sources=value.split())
    if field.lower() in _FOLDER_VERBS:
        return await _FOLDER_VERBS[field.lower()].in_chat(call, project=project_id, folder=value)
    if not value:
        raise KinError("Give the text too: /clientbot shop welcome Hello!")
    verb, entry = first_word(value)
    remove = verb.lower() == "remove" and (not entry or entry.isdecimal())
    values = {"field": field.lower(), "text": entry if remove else value, "remove": remove}
    return await edit_client_bot.in_chat(call, project=project_id, **values)


async def client(call: Call, arg: str) -> Phrase | None:
    which, rest = first_word(arg)
    verb, words = first_word(rest)
    found = await clients.reachable(call.tx, call.person, _number(which), Right.READ)
    match verb.lower():
        case "" | "show":
            await call.post("conversation", slot=found.slot, conversation=found.id, whole=True)
        case "reply" if words:
            await clients.answer(call.tx, call.person, found.id, words, call.address)
        case "reply":
            await pending_comments.forget(call.tx, call.person, call.address)
            await call.post("client_prompt", conversation=found.id)
        case "erase" if words == "confirm":
            await erasure.erase(call.tx, call.person, found.id)
            return phrase("Erased")
        case "erase":
            await call.post("client_erase", conversation=found.id)
        case known if known in _STANDINGS:
            await clients.set_standing(call.tx, call.person, found.id, _STANDINGS[known])
            return phrase("Saved")
        case _:
            raise KinError("After a client's number comes reply, take, open, block, unblock or erase.")
    return None


async def reply_to_prompt(call: Call, post: OutboxMessage, words: str) -> None:
    await clients.answer(call.tx, call.person, post.args["conversation"], words, call.address)


async def reply_to_conversation(call: Call, post: OutboxMessage, words: str) -> None:
    """Unless the person has taken over, their words may be meant for Kin, so they are shown for Approve."""
    found = await conversations.get(call.tx, post.args["conversation"])
    if found.standing is ConversationState.OPEN:
        await clients.propose_answer(call.tx, call.person, found.id, words)
    else:
        await reply_to_prompt(call, post, words)


async def reply_to_advice(call: Call, post: OutboxMessage, words: str) -> None:
    found = await conversations.get(call.tx, post.args["conversation"])
    await clients.relay(call.tx, call.person, found.project_id, words, call.address, conversation_id=found.id)


async def answer_with_secret(call: Call, post: OutboxMessage | None, words: str) -> bool:
    """Words for a client are never altered. If they seem to hold a secret, their writer is asked first."""
    if command := _REPLY_COMMAND.fullmatch(words.strip()):
        client_id, words = _number(command[1]), command[2]
    elif words.startswith("/"):
        return False
    elif post and REPLIES.get(post.kind) in (reply_to_conversation, reply_to_prompt):
        client_id = int(post.args["conversation"])
    else:
        return await _comment_with_secret(call, post, words)
    await pending_comments.forget(call.tx, call.person, call.address)
    return await clients.ask_if_secret(call.tx, call.app.home, call.person, client_id, words)


async def _comment_with_secret(call: Call, post: OutboxMessage | None, words: str) -> bool:
    """Takes the words that were asked for after a tap on Reply or Edit. False if they are for anything else."""
    tapped = None if post else await pending_comments.peek(call.tx, call.person, call.address)
    if tapped:
        asked, key = tapped.approval_id, tapped.choice
    elif post and post.approval_id and "choice" in post.args:
        asked, key = post.approval_id, post.args["choice"]
    else:
        return False
    if not ((choice := (await approvals.get(call.tx, asked)).option(key)) and choice.seals):
        return False
    await pending_comments.forget(call.tx, call.person, call.address)
    await decide(call.tx, call.person, asked, key, words, call.app.home)
    return True


def _number(word: str) -> int:
    if (found := number(word)) is None:
        raise KinError("Say which client, by number: /client 12")
    return found


COMMANDS = (
    ChatCommand(
        "support",
        phrase("Clients and their bots. Pass on a message: /support shop text"),
        support,
        [
            CommandForm("", "List the client bots and recent clients."),
            CommandForm("PROJECT TEXT...", "Pass on a client's message, and get a ticket and a reply.", Right.WORK),
        ],
    ),
    ChatCommand(
        "clientbot",
        phrase("Add or change a client bot: /clientbot shop"),
        client_bot,
        [
            CommandForm("PROJECT", "Show a project's client bot, or how to add one."),
            CommandForm("PROJECT NAME TEXT...", "Change what the bot says and does, or add to a list.", Right.WORK),
            CommandForm("PROJECT NAME remove [NUMBER]", "Clear a setting, or take an entry off a list.", Right.WORK),
            CommandForm("PROJECT learn [SOURCE...]", "Draft what clients may be told, for you to approve.", Right.OWN),
            CommandForm("PROJECT publish|unpublish FOLDER", "Make a folder of pages public, or private.", Right.OWN),
            CommandForm("PROJECT mailbox", "Say how to connect a mailbox."),
            CommandForm("PROJECT [mailbox] remove", "Disconnect the bot or the mailbox.", Right.OWN),
        ],
        in_menu=False,
    ),
    ChatCommand(
        "client",
        phrase("One client's conversation: /client 12"),
        client,
        [
            CommandForm("CLIENT", "Show the conversation with a client, who is named by number."),
            CommandForm("CLIENT reply TEXT...", "Send the client your words.", Right.WORK),
            CommandForm("CLIENT take|open", "Take the conversation over from the bot, or hand it back.", Right.WORK),
            CommandForm("CLIENT block|unblock", "Drop the client's messages, or take them again.", Right.WORK),
            CommandForm("CLIENT erase", "Delete their name, messages, files and tickets, once you confirm.", Right.OWN),
        ],
        in_menu=False,
    ),
)
TAPS: dict[str, Handler] = {"client": client, "clientbot": client_bot}
REPLIES: dict[str, ReplyHandler] = {
    "conversation": reply_to_conversation,
    "client_file": reply_to_conversation,
    "client_sent": reply_to_conversation,
    "client_prompt": reply_to_prompt,
    "client_advice": reply_to_advice,
}
