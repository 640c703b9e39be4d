"""The commands that show how things stand and change settings and memory. None of them calls a model."""

from collections.abc import Callable, Iterable
from functools import partial

from agents.changes import change_action, changes_department
from agents.office import Office
from agents.search import search_department
from bot.cards.cost import draw_cost
from bot.cards.decisions import draw_decision, draw_decisions
from bot.cards.guide import draw_help, draw_welcome
from bot.cards.lists import draw_projects, draw_rest_of_inbox, draw_settings, draw_tasks
from bot.cards.status import draw_status
from bot.owner import memory, showing
from bot.owner.desk import Command
from bot.owner.settings import manage_projects, settings
from bot.parts import Part
from storage.phrases import phrase


def commands_part(office: Office, every_command: Callable[[], Iterable[Command]]) -> Part:
    config = office.config
    return Part(
        departments=[search_department(office.db), changes_department(config)],
        actions=[showing.show_action(), change_action(config), memory.remember_action()],
        cards={
            "status": draw_status,
            "inbox": draw_rest_of_inbox,
            "tasks": draw_tasks,
            "projects": draw_projects,
            "cost": draw_cost,
            "decisions": draw_decisions,
            "decision": draw_decision,
            "settings": draw_settings,
            "help": partial(draw_help, every_command),
            "welcome": draw_welcome,
        },
        commands=[
            Command("status", phrase("What waits for you, and what is going on"), showing.card("status")),
            Command("inbox", phrase("Every decision that waits for you"), showing.inbox),
            Command("tasks", phrase("List tasks: /tasks shop open"), showing.tasks),
            Command("projects", phrase("List, pause, link or remove projects"), partial(manage_projects, config)),
            Command("cost", phrase("What it cost: /cost month"), showing.cost),
            Command("decisions", phrase("What projects have learnt: /decisions redis"), memory.decisions),
            Command("search", phrase("Search tasks and transcripts"), showing.search),
            Command("settings", phrase("See or change settings: /settings shop"), partial(settings, config)),
            Command("help", phrase("What Kin can do"), showing.card("help")),
            Command("start", phrase("What Kin can do"), showing.start, in_menu=False),
            Command("remember", phrase("Add a decision: /remember shop Use cents"), memory.remember, in_menu=False),
            Command("correct", phrase("Replace a decision: /correct 12 New text"), memory.correct, in_menu=False),
            Command("retire", phrase("Retire a decision: /retire 12"), memory.retire, in_menu=False),
        ],
        taps={
            "page": showing.turn_page,
            "inbox": showing.inbox,
            "cost": showing.cost,
            "decision": memory.open_decision,
            "retire": memory.retire,
        },
        replies={"decision": memory.correct_by_reply},
    )
