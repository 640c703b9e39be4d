"""The probes by which Kin learns a stack's package hosts, against a proxy on loopback."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agents.onboarding.registries import learn_registries
from agents.runtime.context import AppContext
from storage.db import open_database
from storage.projects import learned_hosts
from tests.repos import write_files


@pytest.mark.sandbox
async def test_only_the_hosts_of_the_repositorys_own_stacks_are_learnt(home, tmp_path, monkeypatch):
    for name in ("tea", "cake"):
        preset = f"summary: {name}\ndetect: [{name}.lock]\nprobe: curl -f http://{name}.invalid/\n"
        write_files(home.root, {f"prompts/presets/{name}.yaml": preset})

    async def registry(request):
        return web.Response()

    async with RawTestServer(registry) as proxy, open_database(home.database) as db:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        await learn_registries(AppContext(home, db), tmp_path, ["web/tea.lock"], home.folder("worktrees", "empty"))

        assert await learned_hosts.of_repository(db, tmp_path) == ("tea.invalid",)
