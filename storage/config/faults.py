"""Why a value was refused, in words that can be translated. The value is never echoed, since it may be a secret."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from storage.errors import KinError
from storage.phrases import Phrase, phrase, verbatim

MOST_FAULTS = 10


class BadValue(KinError, ValueError):
    """For a validator to raise, so that its words are translated too."""


def such_as(example: str) -> WrapValidator:
    """Put after a pattern, so that a person who misses it reads an example in place of a regular expression."""

    def validate(value: object, check: ValidatorFunctionWrapHandler) -> object:
        try:
            return check(value)
        except ValidationError as error:
            if error.errors()[0]["type"] != "string_pattern_mismatch":
                raise
            raise BadValue("must look like {example}", example=example) from None

    return WrapValidator(validate)


def together(faults: list[tuple[str, Phrase]]) -> Phrase:
    """Each cause after the name of its field."""
    named = (
        phrase("{field}: {cause}", field=field, cause=cause) if field else cause
        for field, cause in faults[:MOST_FAULTS]
    )
    return reduce(lambda first, second: phrase("{first}; {second}", first=first, second=second), named)


def cause_of(fault: Mapping[str, Any], unknown: Phrase | None = None) -> Phrase:
    """`fault` is one of pydantic's errors. `unknown` is what to say of a field that does not exist."""
    kind, limits = fault["type"], fault.get("ctx", {})
    if isinstance(own := limits.get("error"), KinError):
        return own.phrase
    if kind in ("string_too_short", "too_short") and limits["min_length"] == 1:
        kind = "missing"
    expected = str(limits.get("expected", "")).replace(" or ", ", ").replace("'", "")
    causes = {
        ("missing",): phrase("cannot be left empty"),
        ("extra_forbidden",): unknown or phrase("no such setting"),
        ("string_too_long",): phrase("may have up to {most} characters", most=limits.get("max_length")),
        ("too_long",): phrase("may have up to {most} items", most=limits.get("max_length")),
        ("string_pattern_mismatch",): phrase("must have the form {pattern}", pattern=limits.get("pattern")),
        ("greater_than",): phrase("must be greater than {limit}", limit=limits.get("gt")),
        ("greater_than_equal",): phrase("must be at least {limit}", limit=limits.get("ge")),
        ("less_than",): phrase("must be less than {limit}", limit=limits.get("lt")),
        ("less_than_equal",): phrase("must be at most {limit}", limit=limits.get("le")),
        ("enum", "literal_error"): phrase("must be one of: {known}", known=expected),
        ("int_parsing", "int_type", "int_from_float", "int_parsing_size"): phrase("must be a whole number"),
        ("float_parsing", "float_type"): phrase("must be a number"),
        ("finite_number",): phrase("must be a finite number"),
        ("bool_parsing", "bool_type"): phrase("must be true or false"),
        ("string_type", "string_unicode"): phrase("must be text"),
        ("list_type", "tuple_type"): phrase("must be a list"),
        ("dict_type", "model_type", "model_attributes_type"): phrase("must be a mapping of names to values"),
        ("json_invalid",): phrase("is not valid JSON"),
    }
    other = verbatim(fault["msg"].removeprefix("Value error, "))
    return next((cause for kinds, cause in causes.items() if kind in kinds), other)
