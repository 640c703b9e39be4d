"""The dashboard's pages. They only read: their buttons call the REST API."""

from bot.dashboard.pages import company, project, task

ROUTERS = (company.router, project.router, task.router)
