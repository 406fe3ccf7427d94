"""How the shipped weights are made. `docs/training.md` describes the command.

`rehearsal` makes the other shipped file, the list of kernels. Each other part has a `fit`.
Given a folder as `tiny`, it does almost no work, and writes there.
"""
