"""Hand the tasks of a dataset to a dask.distributed cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version

from lfseg.core.errors import InputError, LightFieldError
from lfseg.core.progress import Progress, report
from lfseg.project.dataset.task import Outcome, Task

_PATIENCE = 10  # seconds that a scheduler has to answer


def run_on_cluster(tasks: Sequence[Task], address: str, progress: Progress) -> Iterator[Outcome]:
    """Only paths and settings travel. The scheduler gives the task of a worker that dies to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.comm import get_address_host_port
    except ImportError:
        raise InputError(
            'A scheduler needs dask.distributed: pip install "napari-lfseg[distributed]".'
        ) from None
    try:
        get_address_host_port(address)  # a client that is given a malformed address hangs as it is dropped
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {address}: {error}") from None
    with client:
        report(progress, "On the cluster", 0)
        release = version("napari-lfseg")
        futures = {client.submit(_run, task, release, pure=False): task for task in tasks}
        for count, future in enumerate(as_completed(futures, loop=client.loop), 1):
            task = futures.pop(future)
            try:
                outcome = future.result()
            except CancelledError:
                raise LightFieldError(
                    f"The scheduler at {address} has stopped. Run the same command again to go on from here."
                ) from None
            except KilledWorker:
                outcome = task.failed(
                    LightFieldError("Each worker that tried it died, perhaps for lack of memory.")
                )
            except Exception as error:
                outcome = task.failed(error)
            future.release()  # or else the loss of its worker would run it again
            report(progress, "On the cluster", count / len(tasks))
            yield outcome


def _run(task: Task, release: str) -> Outcome:
    if (here := version("napari-lfseg")) != release:
        return task.failed(InputError(f"A worker has lfseg {here}, but the run was started with {release}."))
    return task.run()
