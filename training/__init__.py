"""How the shipped weights are made. `docs/training.md` describes the command.

Each part has a `fit`. Given a folder as `tiny`, it does almost no work, and writes there.
"""
