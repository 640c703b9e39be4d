"""Finding fixed text in Python modules, dashboard templates, recipes and roles.

Calls are read from syntax trees: Babel's own scanners cannot tell an error class from its namesake, and pass over a
template that is not a literal without a word.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from jinja2 import nodes

from agents.intake.confirmations import card_words
from bot.locales.words import FIELD, FIXED_FIELDS, ROLE
from storage.config.yamlfile import read_yaml

PACKAGES = ("bot", "agents", "storage")
COMMAND_LINE = ("bot/cli", "bot/demo", "bot/doctor", "bot/service")
CONFIRMATIONS = Path("agents/intake/confirmations.py")


@dataclass(frozen=True)
class TemplateUse:
    """One translation call. `id` is its template, a singular and plural pair, or None if it is not a literal."""

    location: str
    id: str | tuple[str, str] | None


def find_uses(root: Path) -> list[TemplateUse]:
    """Every use of fixed text under `root`. The command line is English only, so its own packages are skipped."""
    files = sorted(file.relative_to(root) for package in PACKAGES for file in (root / package).rglob("*.*"))
    files = [file for file in files if not any(map(file.is_relative_to, COMMAND_LINE))]
    modules = [_Module(file, (root / file).read_bytes()) for file in files if file.suffix == ".py"]
    errors = _error_classes(modules)
    pages = (_in_page(file, (root / file).read_text("utf-8")) for file in files if file.suffix == ".html")
    recipes = (
        TemplateUse(f"{file.relative_to(root)}:1", read_yaml(file)["description"])
        for file in sorted((root / "prompts/recipes").glob("*.yaml"))
    )
    roles = (
        TemplateUse(f"{file.relative_to(root)}:1", ROLE + file.stem)
        for file in sorted((root / "prompts/roles").glob("*.md"))
    )
    on_cards = sorted(card_words(FIXED_FIELDS)) if CONFIRMATIONS in files else []
    fields = (TemplateUse(f"{CONFIRMATIONS}:1", FIELD + word) for word in on_cards)
    in_code = (module.uses(errors) for module in modules)
    return [use for found in (*in_code, *pages, recipes, roles, fields) for use in found]


class _Module:
    def __init__(self, file: Path, source: bytes) -> None:
        self._file = file
        self._name = ".".join(file.with_suffix("").parts)
        self._nodes = list(ast.walk(ast.parse(source, file)))
        self._imported = {
            alias.asname or alias.name: f"{node.module}.{alias.name}"
            for node in self._nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        self.classes = {f"{self._name}.{node.name}": node for node in self._nodes if isinstance(node, ast.ClassDef)}

    def full_name(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self.full_name(node.value)}.{node.attr}"
        return self._imported.get(node.id, f"{self._name}.{node.id}") if isinstance(node, ast.Name) else ""

    def uses(self, errors: Mapping[str, bool]) -> Iterator[TemplateUse]:
        fixed_errors = [node for name, node in self.classes.items() if errors.get(name) is False]
        inside_fixed_errors = {node for error in fixed_errors for node in ast.walk(error)}
        for call in (node for node in self._nodes if isinstance(node, ast.Call)):
            name, location = self.full_name(call.func), f"{self._file}:{call.lineno}"
            literals = [arg.value if isinstance(arg, ast.Constant) else None for arg in call.args]
            if name.endswith(".count") and name.removesuffix(".count").endswith("words"):
                yield _use(location, literals, plural=True)
            elif (
                name == "storage.phrases.phrase"
                or errors.get(name)
                or name.endswith(".t")
                or (name == ".__init__" and call in inside_fixed_errors)
            ) and not _forwards_template(call):
                yield _use(location, literals, plural=False)


def _error_classes(modules: Sequence[_Module]) -> dict[str, bool]:
    """`KinError` and its subclasses, each with whether callers pass the template or the class has its own."""
    classes = [(name, node, module) for module in modules for name, node in module.classes.items()]
    errors, known = {"storage.errors.KinError": True}, 0
    while known < len(errors):
        known = len(errors)
        for name, node, module in classes:
            if parent := next((base for base in map(module.full_name, node.bases) if base in errors), None):
                own = next((one for one in node.body if getattr(one, "name", "") == "__init__"), None)
                takes = (arg.arg == "template" for arg in ast.walk(own or node) if isinstance(arg, ast.arg))
                errors[name] = any(takes) if own else errors[parent]
    return errors


def _forwards_template(call: ast.Call) -> bool:
    """Whether the call only forwards its caller's template, as `KinError` and `Words.t` do."""
    return ast.unparse(call).endswith("(template, **args)")


def _in_page(file: Path, source: str) -> Iterator[TemplateUse]:
    for call in jinja2.Environment().parse(source).find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.name in ("t", "count"):
            literals = [arg.value if isinstance(arg, nodes.Const) else None for arg in call.args]
            yield _use(f"{file}:{call.lineno}", literals, plural=call.node.name == "count")


def _use(location: str, arguments: Sequence[object], *, plural: bool) -> TemplateUse:
    match arguments:
        case [str(one), str(many), *_] if plural:
            return TemplateUse(location, (one, many))
        case [str(template), *_] if not plural:
            return TemplateUse(location, template)
    return TemplateUse(location, None)
