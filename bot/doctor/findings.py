"""What one check found."""

from collections.abc import Awaitable
from enum import StrEnum

from storage.phrases import KinError, Phrase, phrase
from storage.record import Record
from storage.secrets import redact


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


class Finding(Record):
    check: str
    verdict: Verdict
    detail: str
    """What was seen and, unless all is well, what to do."""


class Caution(KinError):
    """Kin works, but the owner should know."""


class Skipped(KinError):
    """There was nothing to check, or no way to."""


async def finding(name: str, check: Awaitable[Phrase]) -> Finding:
    """However the check ends, the others go on."""
    try:
        verdict, said = Verdict.OK, await check
    except Caution as caution:
        verdict, said = Verdict.WARNING, caution.phrase
    except Skipped as skipped:
        verdict, said = Verdict.SKIPPED, skipped.phrase
    except KinError as error:
        verdict, said = Verdict.FAILED, error.phrase
    except Exception as error:
        verdict = Verdict.FAILED
        said = phrase("The check could not finish: {cause}. Mend that, and run it again.", cause=repr(error))
    return Finding(check=name, verdict=verdict, detail=redact(str(said)))
