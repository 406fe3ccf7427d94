"""Save a changed project again and again, cut short at one use of the file system after another.

Run as ``interrupted_saves.py OLD FOLDER {kill,full} {over,new}``. Each try leaves ``FOLDER/N/p.lfseg``.
"""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np

from lfseg import OutputError, Project

old, folder, fault, target = Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:]
CHANGES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir"}


def cut_short_at(step):
    steps = itertools.count()

    def hook(event, args):
        creates = event == "os.mkdir" or (event == "open" and args[2] & os.O_CREAT)
        if (creates or (fault == "kill" and event in CHANGES)) and next(steps) >= step:
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(hook)


for step in itertools.count(0, 1 if (fault, target) == ("kill", "over") else 6):
    path = folder / str(step) / "p.lfseg"
    path.parent.mkdir(parents=True)
    project = Project.open(shutil.copytree(old, path) if target == "over" else old)
    depth = project.results.depth
    project.analysis.results = project.results._replace(
        depth=depth._replace(given=np.ones(project.field.shape))
    )
    project.objects[...] = 5
    if not os.fork():
        cut_short_at(step)
        try:
            project.save(path)
        except OutputError:
            os._exit(2)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    assert status in (0, -signal.SIGKILL if fault == "kill" else 2), status
    if not status:
        break
