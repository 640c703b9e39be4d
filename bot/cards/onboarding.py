"""The card of a project on its way in: its progress, and then exactly what will be set."""

from bot.cards.approval import choice_buttons
from bot.cards.buttons import operation_buttons
from bot.cards.card import Card, Fragment, Style, Text, bold, lines, paragraphs, rows, styled, text
from bot.cards.check import known_failures
from bot.cards.renderer import RenderContext
from bot.locales.words import Words
from storage.config.project_settings import ProjectSettings
from storage.onboarding import onboardings
from storage.onboarding.environments import EnvironmentRecipe, OutsideAccess
from storage.onboarding.onboardings import Onboarding, OnboardingStage, ProjectDraft, Purpose
from storage.projects import learned_hosts
from storage.runtime import approvals
from storage.runtime.outbox import OutboxMessage

FOLD_ABOVE = 160


async def draw_onboarding(ctx: RenderContext, post: OutboxMessage) -> Card:
    one, words = await onboardings.get(ctx.db, post.args["onboarding"]), ctx.words
    name = one.draft.project_id or one.task_id or ""
    if post.collapsed:
        return Card(text(name, " ↓"))
    reached = await _reached(ctx, one.draft)
    if one.stage is OnboardingStage.ASKED and post.approval_id:
        approval = await approvals.get(ctx.db, post.approval_id)
        question = words.say(approval.prompt)
        if (work := one.draft.work) and work.asked:
            body = paragraphs(bold(question), _access(words, work.asked, work.waiting))
        else:
            body = paragraphs(bold(question), _draft(words, one), reached) if approval.detail else text(question)
        return Card(body, rows(choice_buttons(words, approval)))
    queued = await onboardings.is_queued(ctx.db, one)
    heading = text(bold(name), " · ", words.t("queued behind other projects…") if queued else _stage(words, one))
    if one.stage is OnboardingStage.ADDED:
        return Card(paragraphs(heading, _draft(words, one), reached))
    if one.stage is OnboardingStage.DROPPED:
        return Card(lines(heading, *map(words.say, one.draft.troubles)))
    activity = styled(Style.CODE, await onboardings.activity(ctx.db, one))
    return Card(lines(heading, activity), rows(await operation_buttons(ctx, one)))


async def _reached(ctx: RenderContext, draft: ProjectDraft) -> str:
    hosts = ", ".join(await learned_hosts.of_repository(ctx.db, draft.path)) if draft.purpose is Purpose.ADD else ""
    return hosts and ctx.words.t("Its setup reached these, so agents and gates may too: {hosts}", hosts=hosts)


def _stage(words: Words, one: Onboarding) -> str:
    if one.draft.purpose is not Purpose.ADD and one.stage in onboardings.ENDED:
        return words.t("its checks are set") if one.stage is OnboardingStage.ADDED else words.t("left as it is")
    return {
        OnboardingStage.OPENING: words.t("cloning…") if one.draft.url else words.t("reading its files…"),
        OnboardingStage.TRYING: words.t("trying its setup and gates…"),
        OnboardingStage.MENDING: words.t("working out how to run its tests…"),
        OnboardingStage.SURVEYING: words.t("mapping its modules…"),
        OnboardingStage.READING: words.t("turning the blueprint into a project…"),
        OnboardingStage.CREATING: words.t("creating the repository…"),
        OnboardingStage.ADDED: words.t("created") if one.task_id else words.t("taken on"),
        OnboardingStage.DROPPED: words.t("not taken on"),
    }.get(one.stage, "…")


def _draft(words: Words, one: Onboarding) -> Text:
    draft = one.draft
    modules = [f"{module.name} ({module.path}) {module.summary}".strip() for module in draft.modules]
    later = words.t("It has no gates yet. Kin will propose them when it has its first tests.")
    needs = lines(*(f"⚠ {need}" for need in (draft.work.needs if draft.work else ())))
    warnings = lines(*(f"⚠ {words.say(note)}" for note in (*draft.notes, *draft.troubles)))
    if draft.purpose is not Purpose.ADD:
        return paragraphs(needs, lines(*_checks(words, draft)), warnings)
    return paragraphs(
        needs,
        lines(f"{draft.path} · {draft.branch}", *_about(words, draft.settings), *map(words.say, draft.rules)),
        _tasks(words, draft) if one.task_id else lines(*_checks(words, draft)),
        lines(words.t("Modules: {count}", count=len(modules)), styled(Style.FOLDED, lines(*modules)))
        if modules
        else "",
        later if one.task_id else warnings,
    )


def _about(words: Words, settings: ProjectSettings) -> list[str]:
    return [
        settings.about,
        settings.stack and words.t("Stack: {value}", value=settings.stack),
        settings.audience and words.t("Audience: {value}", value=settings.audience),
        settings.tone and words.t("Tone: {value}", value=settings.tone),
        settings.jurisdiction and words.t("Jurisdiction: {value}", value=settings.jurisdiction),
    ]


def _checks(words: Words, draft: ProjectDraft) -> list[Fragment | None]:
    settings = draft.settings
    removed = ", ".join(name for name in draft.original.gates if name not in settings.gates)
    ran = bool(draft.trial) or bool(draft.work and draft.work.applied and not draft.troubles)
    return [
        _tried(words, draft, "setup", settings.setup, ran=ran) if settings.setup else None,
        *(_tried(words, draft, gate.name, "") for gate in draft.trial if gate.name == "services" and not gate.command),
        *(_tried(words, draft, name, command) for name, command in settings.gates.items()),
        None if settings.gates else words.t("Gates: none are set, so this is not checked"),
        removed and words.t("No longer gates: {gates}", gates=removed),
        words.t("Merge also pushes to the remote. To keep merges local, reply: landing = merge")
        if settings.landing == "push"
        else None,
        words.t("Gates may use the network.") if settings.gate_network else None,
        *_surroundings(words, settings),
        *_outside(words, settings),
    ]


def _surroundings(words: Words, settings: ProjectSettings | EnvironmentRecipe) -> list[Fragment]:
    services = [
        lines(words.t("Service {name}, in the sandbox:", name=name), styled(Style.FOLDED, lines(one.run, one.ready)))
        for name, one in settings.services.items()
    ]
    variables = styled(Style.FOLDED, lines(*(f"{name}={value}" for name, value in settings.env.items())))
    return [*services, variables and lines(words.t("Variables:"), variables)]


def _outside(words: Words, access: ProjectSettings | OutsideAccess) -> list[Fragment | None]:
    up, down = (styled(Style.CODE, command or "") for command in (access.services_up, access.services_down))
    files, ports, hosts = ", ".join(access.copy_files), ", ".join(map(str, access.ports)), ", ".join(access.hosts)
    return [
        up and text(words.t("Starts services outside the sandbox, with your rights:"), " ", up),
        down and text(words.t("Stops them with:"), " ", down),
        files and words.t("Copied into worktrees, where agents can read them: {files}", files=files),
        ports and words.t("Ports of this machine that agents and gates may reach: {ports}", ports=ports),
        hosts and words.t("Agents may reach: {hosts}", hosts=hosts),
    ]


def _access(words: Words, access: OutsideAccess, recipe: EnvironmentRecipe | None) -> Text:
    if recipe is None:
        return lines(*_outside(words, access))
    commands = {"setup": recipe.setup, **recipe.gates}
    listed = (_command(f"· {name}", command) for name, command in commands.items() if command)
    return paragraphs(
        lines(*_outside(words, access)),
        lines(words.t("Kin would then try:"), *listed, *_surroundings(words, recipe)),
    )


def _command(label: str, command: str) -> Text:
    shown = text("\n", styled(Style.FOLDED, command)) if len(command) > FOLD_ABOVE else styled(Style.CODE, command)
    return text(f"{label}: ", shown)


def _tried(words: Words, draft: ProjectDraft, name: str, command: str, *, ran: bool = False) -> Text:
    """A setup that passed leaves no result of its own, only those of the gates after it."""
    result = next((gate for gate in draft.trial if gate.name == name), None)
    mark = ("✓" if result.passed else "✗") if result else "✓" if ran else "·"
    if result is None:
        return _command(f"{mark} {name}", command)
    passed = draft.tests_passed.get(name) if result.passed else None
    count = words.count("{count} test passed", "{count} tests passed", passed) if passed is not None else ""
    explained = bool(draft.work and draft.work.needs)  # The agent's sentence stands in for the log.
    return lines(
        text(_command(f"{mark} {name}", command), count and f" · {count}"),
        None if explained else styled(Style.BLOCK, result.excerpt),
        known_failures(words, result),
    )


def _tasks(words: Words, draft: ProjectDraft) -> Text:
    listed = []
    for number, task in enumerate(draft.tasks, 1):
        after = words.t("(after {numbers})", numbers=", ".join(map(str, task.after))) if task.after else ""
        listed.append(lines(f"{number}. {task.title} {after}".strip(), styled(Style.FOLDED, task.brief)))
    return lines(words.t("First tasks:"), *listed)
