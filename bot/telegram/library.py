"""aiogram, imported so that each of its models is built when it is first used.

A plain import builds validators for the whole Bot API, which takes two seconds and 100 MB. Kin uses a few dozen.
Whichever import of aiogram comes first decides, so the rest of Kin takes it from here.
"""

import sys
from unittest.mock import patch

from pydantic import BaseModel

with patch.object(BaseModel, "model_rebuild"), patch.dict(BaseModel.model_config, defer_build=True):
    from aiogram import Bot, enums, exceptions, methods, types
    from aiogram.client.session.aiohttp import AiohttpSession
    from aiogram.client.telegram import TelegramAPIServer

__all__ = ["AiohttpSession", "Bot", "TelegramAPIServer", "enums", "exceptions", "methods", "types"]


def _introduce_types() -> None:
    """The skipped rebuild also told the types each other's names. A later one looks for them in a type's module."""
    names = {name: getattr(types, name) for name in types.__all__}
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{types.__name__}."):
            vars(module).update(names | vars(module))


_introduce_types()

# The large models, which a message would otherwise wait for. pydantic forgets a generic one that nobody holds.
_HELD = (methods.Response[types.Message], methods.Response[types.Message | bool], methods.EditMessageText)
for _model in _HELD:
    _model.model_rebuild()
