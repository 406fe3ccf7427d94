"""Swap near and far in a project."""

from lfseg.project.project import Project


def lost_by_swap(project: Project) -> list[str]:
    """The user's work that `swap_near_and_far` cannot carry over, in words."""
    work = project.work._replace(swapped=False)
    kept = work.reversed().described()
    return [what for what in work.described() if what not in kept]


def swap_near_and_far(project: Project) -> Project:
    """Reverse both axes of a project's grid, as one step of undo, and give the project back.

    Objects, scribbles and clicks stay on their pictures. Depth and regions are left to be computed again,
    with the same weights. A user's camera stays, unless it was found from points.
    """
    project.history.swap()
    return project
