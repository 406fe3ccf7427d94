import threading

import pytest

import lfseg
from lfseg.core.progress import span
from lfseg.core.threads import bands, meanwhile, thread_map


@pytest.mark.parametrize("threads", ["1", "3"])
def test_results_keep_their_order_and_progress_comes_on_the_callers_thread(monkeypatch, threads):
    monkeypatch.setenv("LFSEG_THREADS", threads)
    seen = []
    progress = span(lambda stage, fraction: seen.append((fraction, threading.get_ident())), 0.5, 1)
    assert thread_map(lambda n: sum(thread_map(abs, [-n, n])), range(4), progress) == [0, 2, 4, 6]
    assert seen == [(fraction, threading.get_ident()) for fraction in (0.625, 0.75, 0.875, 1)]


def test_cancelling_drops_the_work_not_yet_begun(monkeypatch):
    monkeypatch.setenv("LFSEG_THREADS", "2")
    begun = []

    def cancel(stage, fraction):
        raise lfseg.Cancelled

    with pytest.raises(lfseg.Cancelled):
        thread_map(lambda n: (begun.append(n), threading.Event().wait(0.01)), range(1000), cancel)
    assert len(begun) < 1000


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("LFSEG_THREADS", "many")
    with pytest.raises(lfseg.InputError, match="LFSEG_THREADS"):
        thread_map(abs, [1, 2])


def test_bands_cover_the_range():
    assert bands(7, 3) == [(0, 3), (3, 6), (6, 7)]


def test_an_error_on_any_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setenv("LFSEG_THREADS", "2")
    both = threading.Barrier(2)

    def work(_):
        both.wait(30)
        if threading.current_thread() is not threading.main_thread():
            raise KeyError("elsewhere")

    with pytest.raises(KeyError, match="elsewhere"):
        thread_map(work, range(2))


def test_work_done_meanwhile_ends_with_its_block(monkeypatch):
    monkeypatch.setenv("LFSEG_THREADS", "2")
    begun, done = threading.Event(), []
    with meanwhile(lambda n: (begun.set(), threading.Event().wait(0.01), done.append(n)), range(5000)):
        assert begun.wait(30)
    assert 0 < len(done) < 5000
