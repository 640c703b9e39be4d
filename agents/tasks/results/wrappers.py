"""What a gate's command runs when it calls a Makefile, a justfile or a shell script."""

import re
from pathlib import Path

LARGEST_SCRIPT = 200_000
DEEPEST = 4
MOST_PARTS = 40

_BOOKS = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_VARIABLES = r"(?:\w+=\S* +)*"
_RECIPES = re.compile(rf"{_VARIABLES}(?:.*\brun +)?(make|just)\b(.*)")
_SCRIPT = re.compile(
    rf"{_VARIABLES}(?:.*\brun +)?(?:(?:ba|z)?sh +(?:-\w+ +)*(\S+)|(\S+\.sh|(?:\./|scripts/)\S+))(?: .*)?"
)
_PROGRAM = re.compile(r"\.(py|[cm]?js)$|(^|/)(mvnw|gradlew|\.?venv/|node_modules/|vendor/)")
_OPAQUE = re.compile(
    r"(?<![\w./-])(tox|nox|hatch|task|poe|invoke|rake|composer|mise|turbo|nx|lerna|run-s|npm-run-all)(?![\w./-])|\$.MAKE"
    r"|\bpnpm\b.* (-r|--recursive|-F|--filter)\b|\bworkspaces (run|foreach)\b"
)
"""These run further commands that Kin does not read, or stop at the first package that fails."""
_RUNNER = re.compile(
    rf"{_VARIABLES}(?:.*\brun +)?(?:\S*(?:python[\d.]*|node) +(?:-\w +)*)?(\S+\.(?:py|[cm]?js))(?: .*)?"
)
_STARTS_PROGRAMS = re.compile(r"\b(subprocess|os\.(system|spawn|exec)\w*|child_process|execa|shelljs)\b")
_INERT = re.compile(r"(#|echo\b|set\b|$)")


def commands_in(command: str, folder: Path | None, depth: int = 0) -> list[str] | None:
    """The simple commands in order, or None if some are hidden. `folder` holds the commit's files."""
    found: list[str] = []
    lines = re.sub(r"(?m)^\s*#.*", "", command).replace("\\\n", " ")
    for part in re.split(r"&&|\|\||;|\n", lines):
        if not _INERT.match(part := part.strip().lstrip("@+")):
            moved = any(one.lstrip("(").startswith("cd ") for one in found)
            inner = _expanded(part, None if moved else folder, depth + 1) if depth <= DEEPEST else None
            if inner is None or len(found := found + inner) > MOST_PARTS:
                return None
    return found


def _expanded(command: str, folder: Path | None, depth: int) -> list[str] | None:
    if called := _RECIPES.fullmatch(command):
        book = next(filter(None, (_text(folder, name) for name in _BOOKS[called[1]])), "")
        targets = [word for word in called[2].split() if "=" not in word and word != "-s"]
        recipes = [_recipe(book, target, depth) for target in targets]
        return commands_in("\n".join(map(str, recipes)), folder, depth) if recipes and None not in recipes else None
    if (script := _SCRIPT.fullmatch(command)) and not _PROGRAM.search(name := script[1] or script[2]):
        return commands_in(text, folder, depth) if (text := _text(folder, name)) else None
    if re.search(r"\b(npm|pnpm|yarn|bun)\b", command) and '"posttest' in _text(folder, "package.json"):
        return None
    if (runner := _RUNNER.fullmatch(command)) and _STARTS_PROGRAMS.search(_text(folder, runner[1])):
        return None
    return None if _OPAQUE.search(command) else [command]


def _recipe(book: str, target: str, depth: int) -> str | None:
    """The target's lines, after those of its prerequisites."""
    rules = re.findall(rf"(?m)^{re.escape(target)} *:(?!=)([^#\n]*).*((?:\n(?:[ \t#].*)?)*)", book.replace("\\\n", " "))
    if len(rules) != 1 or depth > DEEPEST or len(rules[0][0].split()) > DEEPEST * 2:
        return None
    needs, lines = rules[0]
    earlier = [_recipe(book, name, depth + 1) for name in needs.split() if name != "|"]
    return None if None in earlier else "\n".join([*map(str, earlier), lines])


def _text(folder: Path | None, name: str) -> str:
    """Empty unless it is a small file inside the folder."""
    try:
        file = (folder / name).resolve() if folder else None
        if folder and file and file.is_relative_to(folder) and file.is_file() and file.stat().st_size <= LARGEST_SCRIPT:
            return file.read_text(encoding="utf-8", errors="replace")
    except (OSError, RuntimeError, ValueError):
        pass
    return ""
