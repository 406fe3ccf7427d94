import gc
import re
import sys
import threading
import weakref

import numba
import numpy as np
from numba.extending import is_jitted

import lfseg
from lfseg.plugin import files
from lfseg.plugin.widgets.status import StatusWidget
from training.rehearsal import ACTS

PATIENCE = 60_000  # ms, for a busy machine


def test_a_job_runs_off_the_main_thread_with_progress_until_cancel(window, qtbot):
    threads, results = [], []

    def work(progress):
        threads.append(threading.current_thread())
        while True:
            progress("Waiting", 0.4)
            threading.Event().wait(0.005)

    status = window.part(StatusWidget)
    window.bench.jobs.run("Waiting", work, results.append)
    qtbot.waitUntil(lambda: status.bar.isVisible() and status.bar.value() == 40, timeout=PATIENCE)
    window.press(status.cancel)
    assert threads != [threading.main_thread()]
    assert not status.bar.isVisible()
    assert results == window.messages == []


def test_a_job_that_waits_on_a_compile_counts_the_seconds(window, qtbot):
    gate, status = threading.Event(), window.part(StatusWidget)

    def function():
        return 1

    def work(_):
        function.__module__ = "lfseg.core.kernels"
        numba.njit(function)()
        gate.wait()

    window.bench.jobs.run("Compiling unseen", work, quiet=True)
    window.bench.jobs.run("Waiting", lambda _: None)
    try:
        qtbot.waitUntil(
            lambda: bool(re.fullmatch(r"Compiling.* [1-9]\d* s", status.bar.text())), timeout=PATIENCE
        )
    finally:
        gate.set()


def test_cancel_stops_a_compile_and_the_kernel_compiles_later(window):
    jobs = window.bench.jobs

    def inner():
        return 1

    def outer():
        return callee() + 1

    inner.__module__, outer.__module__ = "lfseg.core.kernels", "numba"
    callee, kernel, queued = numba.njit(inner), numba.njit(outer), threading.Event()
    jobs.run("Compiling", lambda _: (queued.wait(), jobs.cancel(), kernel()))
    queued.set()
    window.settle()
    assert kernel.signatures == callee.signatures == window.messages == []
    assert kernel() == 2


def test_the_rehearsal_leaves_the_tools_nothing_to_compile(window, scene, tmp_path):
    def signatures():
        modules = [module for name, module in list(sys.modules.items()) if name.startswith("lfseg.")]
        kernels = [each for module in modules for each in vars(module).values() if is_jitted(each)]
        return {(each.py_func.__name__, signature) for each in kernels for signature in each.signatures}

    for act in ACTS.values():
        act()
    known = signatures()
    np.save(tmp_path / "scene.npy", scene.views)
    window.open(lfseg.read(tmp_path / "scene.npy"))
    window.click((2, 2, 48, 64))
    for keys in ("G", "P", "N", "S"):
        window.key(keys)
        window.drag([(2, 2, 10, 10), (2, 2, 10, 20)])
    window.key("W")
    assert np.asarray(window.project.objects).max() == 2
    assert signatures() == known


def test_a_newer_job_overtakes_an_older_of_its_kind(window):
    results, jobs = [], window.bench.jobs
    for title, value in (("a", 1), ("b", 2), ("a", 3)):
        jobs.run(title, lambda _, value=value: value, results.append)
    window.settle()
    assert results == [2, 3]


def test_an_error_is_one_notification_in_plain_text(window):
    from qtpy.QtGui import Qt

    def work(_):
        raise lfseg.FormatError("<b>scene</b> holds no views.")

    window.bench.jobs.run("Failing", work)
    window.settle()
    (message,) = window.messages
    assert message.replace("\u2060", "") == "<b>scene</b> holds no views."
    assert not Qt.mightBeRichText(message)


def test_removing_a_light_field_frees_its_memory(window, scene):
    views = np.array(scene.views)
    window.open(views)
    window.click((2, 2, 48, 64))
    window.key("S")
    window.drag([(2, 2, 10, 10), (2, 2, 10, 20)])
    held = [
        weakref.ref(each) for each in (views, window.project, window.project.scene, window.project.hierarchy)
    ]
    del views
    gc.disable()
    try:
        window.viewer.layers.remove(window.document.layers["views"])
        window.settle()
        assert [each() is None for each in held] == [True] * 4
    finally:
        gc.enable()
    assert not window.viewer.layers


def test_a_save_outlasts_its_light_field(window, scene, tmp_path):
    window.open(scene.field)
    window.click((2, 2, 48, 64))
    gate = threading.Event()
    window.bench.jobs.run("Waiting", lambda _: gate.wait())
    files.save(window.bench, window.document, tmp_path / "late.lfseg")
    window.viewer.layers.clear()
    gate.set()
    window.settle()
    assert lfseg.Project.open(tmp_path / "late.lfseg").objects[2, 2, 48, 64] == 1


def test_an_autosave_that_keeps_failing_says_so_once(window, scene, monkeypatch):
    def fail():
        raise lfseg.OutputError("The disk is full.")

    window.open(scene.field, segment=False)
    window.project.new_object()
    with monkeypatch.context() as patch:
        patch.setattr(window.document.autosave, "write", fail)
        for _ in range(3):
            files.autosave(window.bench)
            window.settle()
    assert window.messages == ["The disk is full."]
