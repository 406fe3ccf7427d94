"""Quick classing: a current class that new objects take, and that one key gives to the selection."""

from functools import partial

from lfseg.plugin import editing
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.workbench import Workbench
from lfseg.project.captures import remove_class


def choose(bench: Workbench, document: Document, name: str | None) -> None:
    """Make a class, or none, the current one, and give it to the selected objects. A preview is kept."""
    project, bench.current_class = document.project, (name or "").strip() or None

    def give() -> None:
        selected = [number for number in document.listed if number != document.background]
        project.classify(selected, bench.current_class)
        if bench.current_class and not selected:
            project.classes = [*project.classes, bench.current_class]
        editing.edited(bench, document)

    editing.when_kept(bench, document, give)


def choose_by_key(bench: Workbench, document: Document, number: int) -> None:
    """`choose` the class of a number, or none for 0."""
    names = (None, *document.project.classes)
    if number < len(names):
        choose(bench, document, names[number])
    else:
        tell(f"There is no class {number} yet. Type its name in the box “Class”.")


def remove(bench: Workbench, document: Document, name: str) -> None:
    """Remove a class from the list, and from the objects that have it."""
    project = document.project
    count = list(project.class_of.values()).count(name)
    effects = [f"{count} object{'s' * (count > 1)} will have no class."] * bool(count)
    effects += ["The classes after it get lower numbers."] * (name != project.classes[-1])
    if effects and not bench.confirm(" ".join([f"Remove the class {name}?", *effects])):
        return

    def show(_: None) -> None:
        bench.ahead.forget()  # it has the old list
        bench.current_class = None if bench.current_class == name else bench.current_class
        editing.edited(bench, document)

    work = partial(remove_class, project, name)
    bench.jobs.run("Removing the class", work, show, owner=document, overtakes=False)


def select_unclassed(bench: Workbench, document: Document) -> None:
    """Select all objects that have no class."""
    project = document.project
    if numbers := sorted(project.catalogue.keys() - project.class_of.keys() - {document.background}):
        editing.choose(bench, document, numbers, armed=False)
    else:
        tell("Every object has a class.")


def colour_by_class(bench: Workbench, document: Document) -> None:
    """Switch between each object's own colour and that of its class."""
    document.by_class = not document.by_class
    bench.refresh(document)
