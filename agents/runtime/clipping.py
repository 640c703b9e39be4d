"""Shortening text that is too long for a prompt, a card or a record."""


def clip(text: str, share: int) -> str:
    """Cuts the middle out of text longer than `share`. A log or a report says the most at its start and end."""
    if len(text) <= share:
        return text
    return f"{text[: share // 2]}\n[… {len(text) - share} characters left out …]\n{text[-(share // 2) :]}"
