"""Reading a YAML file that a person wrote, with errors that name the file and the place."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from storage.config.faults import cause_of, together
from storage.errors import KinError
from storage.phrases import Phrase

MAX_BYTES = 2_000_000
_NOT_DECIMAL = re.compile(r"[-+]?(0\d+|\d+(:\d\d?)+(\.\d*)?)")
_NO_BREAK_SPACE = re.compile(rb"^ *(?:-|(?:- )?[\w.-]+:)?\xc2\xa0", re.MULTILINE)  # As copied from a web page.


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML lets the last of two equal keys win, which would silently drop a setting.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        # YAML 1.1 reads 22:00 as 1320 and 010 as 8. Left as text, they mean what was typed, or are refused by name.
        if kind is yaml.ScalarNode and _NOT_DECIMAL.fullmatch(value):
            return self.DEFAULT_SCALAR_TAG
        return str(super().resolve(kind, value, implicit))

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # Such as a date that does not exist.
            problem = "this value cannot be read; put it in quotes if it is text"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise KinError("{file} is larger than the limit of 2 MB.", file=path)
        return yaml.load(content := path.read_bytes(), _Loader)
    except OSError as error:
        raise KinError("Cannot read {file}: {cause}.", file=path, cause=error.strerror) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if odd := _NO_BREAK_SPACE.search(content):
            line = content.count(b"\n", 0, odd.start()) + 1
            raise KinError("{file}, line {line}: retype its no-break space as a space.", file=path, line=line) from None
        if "'\\t'" in str(error.problem):
            raise KinError("{file}, line {line}: use spaces here, not a tab.", file=path, line=line) from None
        raise KinError("{file}, line {line}: {cause}.", file=path, line=line, cause=error.problem) from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise KinError("{file} is not YAML saved as UTF-8: {cause}.", file=path, cause=cause) from None


def explain(error: ValidationError) -> Phrase:
    """Each wrong field by its dotted name."""
    return together([(".".join(map(str, one["loc"])), cause_of(one)) for one in error.errors()])
