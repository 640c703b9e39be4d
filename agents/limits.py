"""The budgets and limits, and how near Kin is to them. They are the owner's to see."""

from agents.budgets import BudgetView, budget_view
from agents.rights import Right, require
from storage.db import Reader
from storage.people import Person
from storage.settings import Budgets, Limits, Settings


class LimitsView(BudgetView):
    budgets: Budgets
    limits: Limits


async def limits_view(db: Reader, settings: Settings, person: Person) -> LimitsView:
    require(person, Right.OWN)
    return LimitsView(**dict(await budget_view(db, settings)), budgets=settings.budgets, limits=settings.limits)
