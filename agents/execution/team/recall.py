"""Choosing which of a project's decisions an agent is shown, within its role's token budget."""

from collections.abc import Iterable, Sequence

from agents.roster.roles import ContextRule
from storage.db import Reader
from storage.memory.memory import ALL_PROJECTS, MOST_RULES, Decision, DecisionKind, links, list_decisions
from storage.memory.retrieval import matching_decisions, newest_decisions, these_decisions
from storage.record import Record

BYTES_PER_TOKEN = 4
OVERHEAD_TOKENS = 10
SHORT_DECISION_TOKENS = 40
CONVENTIONS_SHARE = 0.25
INDEX_SIZE = 110
INDEX_MATCHES = 85
NEAR_MODULES = 3
FOUND_TITLES = 30
LONGEST_RULE_TOKENS = 150

# score = (relevance from 0 to 1 + ANY_DECISION + SAME_MODULE) * FAVOURED_KIND * LINKED_PROJECT, where each applies.
ANY_DECISION = 0.02
SAME_MODULE = 0.3
FAVOURED_KIND = 1.3
LINKED_PROJECT = 0.5


class MemoryQuery(Record):
    words: str


async def recall(
    db: Reader, project_id: str, rule: ContextRule, text: str, module: str | None = None, named: Sequence[int] = ()
) -> list[Decision]:
    """The decisions to show: those that the PM `named`, then the best matches, and with spare budget the newest."""
    if not rule.tokens:
        return []
    enough = max(20, rule.tokens // SHORT_DECISION_TOKENS)
    project_ids = await _with_linked(db, project_id)
    matches = await matching_decisions(db, project_ids, text, 2 * enough)
    newest = await newest_decisions(db, project_id, DecisionKind, module, enough)
    candidates = {decision.id: (decision, 0.0) for decision in newest}
    candidates |= {decision.id: (decision, relevance) for decision, relevance in matches}
    chosen = await these_decisions(db, project_ids, named) if named else []
    share = max(rule.tokens // max(len(chosen), 2), SHORT_DECISION_TOKENS)
    chosen = [_shortened(decision, share) for decision in chosen]
    taken = _take(chosen, rule.tokens)
    rest = [one for one in _rank(candidates.values(), project_id, rule, module) if one.id not in taken]
    fitted = _fit(rest, project_id, rule.tokens - sum(taken.values()), longest=rule.tokens // 2)
    return [*(decision for decision in chosen if decision.id in taken), *fitted]


async def title_index(db: Reader, project_id: str, text: str) -> list[Decision]:
    """The decisions whose titles the PM chooses from, since it can tell what is meant where words cannot.

    First come those that share words with the text, then the neighbours of the best ones, and then the newest.
    """
    matches = [one for one, _ in await matching_decisions(db, await _with_linked(db, project_id), text, INDEX_MATCHES)]
    modules = list(dict.fromkeys(one.module for one in matches if one.module))[:NEAR_MODULES]
    each = (INDEX_SIZE - len(matches)) // (len(modules) + 1)
    near = [one for module in modules for one in await newest_decisions(db, project_id, (), module, each)]
    found = {one.id: one for one in (*matches, *near, *await list_decisions(db, project_id, INDEX_SIZE))}
    return [one for one in found.values() if not one.untrusted][:INDEX_SIZE]


async def search_titles(db: Reader, project_id: str, wanted: MemoryQuery) -> str:
    """The PM's own search, for a memory that its index does not hold whole."""
    found = await matching_decisions(db, await _with_linked(db, project_id), wanted.words, FOUND_TITLES)
    return "\n".join(f"#{one.id} {one.title}" for one, _ in found if not one.untrusted) or "Nothing found."


async def company_rules(db: Reader) -> list[Decision]:
    """What the owner laid down for every project. No role's budget crowds these out."""
    return [_shortened(one, LONGEST_RULE_TOKENS) for one in await list_decisions(db, ALL_PROJECTS, MOST_RULES)][::-1]


async def _with_linked(db: Reader, project_id: str) -> list[str]:
    return [project_id, *(link.other_id for link in await links(db, project_id))]


def tokens_of(decision: Decision) -> int:
    """Estimates a decision's tokens from its bytes, so a Russian letter counts twice, much as in a tokeniser."""
    return len(f"{decision.title}{decision.body}".encode()) // BYTES_PER_TOKEN + OVERHEAD_TOKENS


def _rank(
    candidates: Iterable[tuple[Decision, float]], project_id: str, rule: ContextRule, module: str | None
) -> list[Decision]:
    def score(decision: Decision, relevance: float) -> float:
        own = decision.project_id == project_id
        nearby = own and module is not None and decision.module == module
        weight = (FAVOURED_KIND if decision.kind in rule.kinds else 1) * (1 if own else LINKED_PROJECT)
        return (relevance + ANY_DECISION + SAME_MODULE * nearby) * weight

    ranked = sorted(candidates, key=lambda pair: (score(*pair), pair[0].id), reverse=True)
    return [decision for decision, _ in ranked]


def _fit(ranked: list[Decision], project_id: str, budget: int, longest: int) -> list[Decision]:
    ranked = [_shortened(decision, longest) for decision in ranked]
    conventions = [d for d in ranked if d.kind is DecisionKind.CONVENTION and d.project_id == project_id]
    # The first convention is let in even when it alone is over the share.
    share = max([int(budget * CONVENTIONS_SHARE), *map(tokens_of, conventions[:1])])
    reserved = _take(conventions, min(share, budget))
    rest = [decision for decision in ranked if decision.id not in reserved]
    chosen = reserved | _take(rest, budget - sum(reserved.values()))
    return [decision for decision in ranked if decision.id in chosen]


def _take(decisions: Iterable[Decision], room: int) -> dict[int, int]:
    """Takes each decision in order that still fits in `room` tokens. Returns their token counts by id."""
    taken = {}
    for decision in decisions:
        if (cost := tokens_of(decision)) <= room:
            taken[decision.id] = cost
            room -= cost
    return taken


def _shortened(decision: Decision, most: int) -> Decision:
    """Truncates a decision to `most` tokens, so that it neither crowds out the others nor is left out."""
    if (excess := tokens_of(decision) - most) <= 0:
        return decision
    body = decision.body.encode()[: -(excess + 1) * BYTES_PER_TOKEN].decode(errors="ignore")
    return decision.model_copy(update={"body": f"{body}…"})
