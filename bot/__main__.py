"""`python -m bot` is the `kin` command."""

from bot.cli.app import main

main()
