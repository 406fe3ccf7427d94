"""The seeded commands that fit lfseg's small networks. They need the extra ``model``."""
