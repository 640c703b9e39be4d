"""What one part of Kin brings to the whole: its background work, and its share of the chat."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from agents.actions import Action
from agents.departments import Department
from agents.workers import Jobs
from bot.cards.canvas import Drawer, Painter
from bot.owner.desk import Command, Desk, Handler, ReplyHandler
from bot.telegram.incoming import Other
from storage.db import Tx

if TYPE_CHECKING:
    from bot.telegram.line import Line


@dataclass(frozen=True)
class Part:
    departments: Sequence[Department] = ()
    """They run wherever the workers do: in `kin serve`, or in `kin chat` when there is no daemon."""
    services: Sequence[Callable[["Line"], Coroutine[Any, Any, None]]] = ()
    """They run only in `kin serve`, and are given the owner's bot."""
    stoppable: Sequence[Jobs] = ()
    """What /stop waits for, after the departments have reacted to the event `work.stopped`."""
    actions: Sequence[Action] = ()
    cards: Mapping[str, Drawer] = field(default_factory=dict)
    """By the kind of post."""
    commands: Sequence[Command] = ()
    taps: Mapping[str, Handler] = field(default_factory=dict)
    """By the button's verb."""
    replies: Mapping[str, ReplyHandler] = field(default_factory=dict)
    """By the kind of post replied to."""
    updates: Mapping[str, Callable[[Tx, Other], Awaitable[None]]] = field(default_factory=dict)
    """By the kind of update, for those on the owner's bot that are neither messages nor taps."""
    screens: Sequence[Callable[[dict[str, Any]], dict[str, Any]]] = ()
    """They see each update on the owner's bot before it is stored, to take secrets out of it."""


@dataclass(frozen=True)
class Chat:
    """The conversation, as every screen gets it."""

    desk: Desk
    painter: Painter
