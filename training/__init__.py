"""How the shipped weights are made. `docs/training.md` describes the commands."""
