"""Encrypting tokens for the database. The key is kept with Kin's other secrets, never beside them."""

import fcntl

from cryptography.fernet import Fernet, InvalidToken

from storage.home import Home
from storage.phrases import KinError
from storage.secrets import Secrets

KEY = "client_bot_key"


def seal(home: Home, token: str) -> str:
    secrets = Secrets(home)
    with (home.root / "secrets.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Two first tokens at once must not make two keys.
        if (key := secrets.get(KEY)) is None:
            secrets.put(KEY, key := Fernet.generate_key().decode())
    return Fernet(key).encrypt(token.encode()).decode()


def unseal(home: Home, sealed: str) -> str:
    try:
        return Fernet(Secrets(home).get(KEY) or "").decrypt(sealed).decode()
    except (InvalidToken, ValueError):
        raise KinError("The key to its token is missing from {file}. Add the bot again.", file=home.secrets) from None
