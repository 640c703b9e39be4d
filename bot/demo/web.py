"""`kin demo --web`: the dashboard, on work that the scripted team has just done and left for its owner."""

import asyncio
import os
from dataclasses import dataclass

from agents.runtime.approvals import decide, named_approval
from agents.runtime.context import AppContext
from agents.tasks.pipeline.lifecycle import open_task, written_task
from bot.app import Kin, build
from bot.chat.dispatcher import ChatContext
from bot.dashboard.links import PORT, sign_in_link
from bot.dashboard.service import serve_dashboard
from bot.demo import booking, client, shop
from bot.demo.model import ModelRequest, ScriptedModel, Turn, answer
from bot.demo.story import demo_environment, until
from bot.rest.context import DashboardContext
from bot.terminal.hosting import hosting
from bot.terminal.output import open_browser, say
from storage.auth.people import LOCAL
from storage.chat import web_chat
from storage.chat.messages import NewMessage
from storage.db import state
from storage.errors import KinError
from storage.tasks import tasks
from storage.tasks.tasks import Status

UNSCRIPTED = "The demo's model is scripted, so it has no answer to that. Commands such as /status do work."


async def show_dashboard() -> None:
    environment = dict(os.environ)  # The demo replaces it, and a browser needs the user's own.
    say("Kin's demo. The model is scripted, and its costs are made up. The team needs a few seconds…")
    async with demo_environment() as (app, model, _):
        kin = build(app)
        async with hosting(app, kin):
            await DemoSeeder(app, kin, model).seed()
            await _serve(DashboardContext(app, kin.chat), environment)


async def _serve(context: DashboardContext, environment: dict[str, str]) -> None:
    db = context.app.db
    async with asyncio.TaskGroup() as group:
        group.create_task(serve_dashboard(context, 0))
        await until(context.app, lambda: state.get(db, PORT))
        async with db.transaction() as tx:
            link = await sign_in_link(tx, LOCAL, LOCAL)
        say(f"\n{link}\n\nSHOP-1 is ready to merge, and a client waits for an answer. Ctrl-C ends the demo.")
        open_browser(link, environment)


@dataclass(frozen=True)
class DemoSeeder:
    app: AppContext
    kin: Kin
    model: ScriptedModel

    async def seed(self) -> None:
        """Creates the demo's tasks and ticket one at a time, because each role's scripted turns are served in order."""
        await booking.seed(self.app)
        await self._merge_after_rework()
        booking.script_risky_plan(self.model)
        await self._open_task(booking.DEPOSITS, Status.PLAN_REVIEW)
        await self._report_the_bug()
        await self._receive_complaint()
        self._script_the_rest()

    async def _merge_after_rework(self) -> None:
        db = self.app.db
        booking.script_rework(self.model)
        task_id = await self._open_task(booking.OVERLAP, Status.READY)
        async with db.transaction() as tx:
            await decide(tx, LOCAL, (await named_approval(tx, LOCAL, task_id)).id, "merge")

        async def closed() -> bool:
            return (await tasks.get(db, task_id)).closed

        await until(self.app, closed)

    async def _report_the_bug(self) -> None:
        shop.script_intake(self.model)
        shop.script_team(self.model, shop.DEMO_TEST_COMMAND)
        address = web_chat.address(LOCAL.id)
        async with self.app.db.transaction() as tx:
            await self.kin.chat.dispatcher.receive(
                tx, ChatContext(LOCAL, address), NewMessage(address=address, text=shop.COMPLAINT)
            )
        await self._wait_for_status("SHOP-1", Status.READY)

    async def _receive_complaint(self) -> None:
        client.script_support(self.model)
        shopper = await client.create_client(self.app)
        await shopper.complain()
        await until(self.app, shopper.is_answered)

    def _script_the_rest(self) -> None:
        """Sets default turns for any work that the visitor starts."""
        self.model.always("intake", answer(reply=UNSCRIPTED, actions=[]))
        self.model.always("pm", _plan)
        self.model.always("survey", answer(about="The demo's model is scripted, so it read nothing.", modules=[]))
        self.model.always("wrap_up", answer(decisions=[]))
        for role in self.app.rosters.of(None).roles:
            self.model.always(role, _work)

    async def _open_task(self, brief: str, status: Status) -> str:
        async with self.app.db.transaction() as tx:
            task = await open_task(tx, LOCAL, written_task(booking.PROJECT, brief))
        await self._wait_for_status(task.id, status)
        return task.id

    async def _wait_for_status(self, task_id: str, status: Status) -> None:
        async def there() -> bool:
            task = await tasks.find(self.app.db, task_id)
            if task and task.status is Status.FAILED:
                raise KinError("The demo's task {task} failed.", task=task.id)
            return task is not None and task.status is status

        await until(self.app, there)


def _plan(request: ModelRequest) -> Turn:
    """The PM's turn, chosen by the prompt: the visitor may start the client's ticket before or after other tasks."""
    step = {"id": "look", "role": "business_analyst", "brief": "Look into it.", "needs": []}
    return client.PLAN if client.BRIEF in request.text else answer(route="feature", summary="One look.", steps=[step])


def _work(request: ModelRequest) -> Turn:
    if client.STEP in request.text and request.turn < len(client.FIX):
        return client.FIX[request.turn]
    return answer(outcome="done", summary="The demo's script ends here.")
