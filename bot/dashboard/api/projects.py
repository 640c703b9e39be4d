"""Projects, their settings and their deploys."""

from typing import Annotated

from fastapi import APIRouter, Query

from agents.changes import propose_change
from agents.deploys.offers import request_deploy
from agents.deploys.views import MOST_LISTED, DeployView, deploy_view, list_deploys
from agents.overview import ProjectView, project_view
from agents.settings import Setting, list_settings
from agents.views import ProjectLine, portfolio
from bot.dashboard.api.approvals import Question, question
from bot.dashboard.api.bodies import Name, Said
from bot.dashboard.caller import Id, Limit, Listing, Me, Offset, listing
from bot.dashboard.errors import blaming
from storage.record import Strict

router = APIRouter(tags=["projects"])


class NewValue(Strict):
    project: Name | None = None
    name: Name
    value: Said
    """As it would be typed in the chat. `default` puts the default back."""


@router.get("/projects")
async def list_projects(me: Me, limit: Limit = 50, offset: Offset = 0) -> Listing[ProjectLine]:
    return listing(list((await portfolio(me.db, me.person)).projects[offset : offset + limit]), limit, offset)


@router.get("/projects/{project}")
async def read_project(me: Me, project: str) -> ProjectView:
    return await project_view(me.db, me.person, project)


@router.get("/settings")
async def read_settings(me: Me, project: str | None = None) -> list[Setting]:
    """A project's settings, or without one Kin's own budgets and limits."""
    return await list_settings(me.db, me.office.config.now, me.person, project)


@router.post("/settings", status_code=202)
async def propose_setting(me: Me, new: NewValue) -> Question:
    """As in the chat, the change is made once the approval that this returns is approved."""
    with blaming("body"):
        async with me.db.transaction() as tx:
            asked = await propose_change(tx, me.office.config, me.person, me.address, new.project, new.name, new.value)
    return question(me.words, asked)


@router.get("/deploys")
async def read_deploys(
    me: Me, project: str | None = None, limit: Annotated[int, Query(ge=1, le=MOST_LISTED)] = 20, offset: Offset = 0
) -> Listing[DeployView]:
    return listing(await list_deploys(me.db, me.person, project, limit=limit, offset=offset), limit, offset)


@router.get("/deploys/{deploy}")
async def read_deploy(me: Me, deploy: Id) -> DeployView:
    return await deploy_view(me.db, me.person, deploy)


@router.post("/projects/{project}/deploys", status_code=202)
async def ask_to_deploy(me: Me, project: str) -> DeployView:
    """Kin looks up the branch's newest commit and asks for an approval that names it."""
    async with me.db.transaction() as tx:
        deploy = await request_deploy(tx, me.person, project)
    return await deploy_view(me.db, me.person, deploy.id)
