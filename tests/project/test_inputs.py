import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg.cli.main import main
from lfseg.writing.exports import KINDS, Request, Target, export


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def made(scene, form, prints=True, **options):
    """A saved project of a capture, which is then renamed, and the file that must stay."""
    views = scene.views[1:4, 1:4]
    if form == "folder":
        Path("a").mkdir()
        for row, col in np.ndindex(3, 3):
            Image.fromarray(views[row, col]).save(f"a/v_{row}_{col}.png")
    elif form == "converted":
        lfseg.io.write_views("a.npy", views)
    else:
        np.save("a.npy", views)
    project = lfseg.Project(lfseg.read("a" if form == "folder" else "a.npy", **options))
    project.save("a.lfseg")
    if not prints:  # as in formats 1 and 2
        facts = json.loads((file := next(Path("a.lfseg").glob("field-*/zarr.json"))).read_text())
        facts["attributes"]["source"]["prints"] = []
        file.write_text(json.dumps(facts))
    for file in [*Path().glob("a.npy*"), *Path().glob("a/*"), *Path().glob("a")]:
        file.rename(file.with_name("b" + file.name[1:]))
    return project, Path("b/b_0_1.png" if form == "folder" else "b.npy")


@pytest.mark.parametrize("form", ["plain", "converted", "folder"])
@pytest.mark.parametrize("prints", [True, False])
def test_no_export_replaces_a_capture_that_was_renamed(scene, form, prints, capsys):
    project, file = made(scene, form, prints, shrink=2)
    before = file.read_bytes()
    for output in {file, file.parent}:
        if form == "folder" or output == file:
            assert main(["export", "a.lfseg", "views", "-o", str(output), "--overwrite"]) == 1
            assert "would replace the input" in capsys.readouterr().err
    for each in project, lfseg.Project.open("a.lfseg"):
        with pytest.raises(lfseg.OutputError, match="would replace the input"):
            export(KINDS["views"], Request(each), Target(file, overwrite=True))
    assert file.read_bytes() == before


@pytest.mark.parametrize("output", ["out.npy", "out.h5", "out"])
@pytest.mark.parametrize("prints", [True, False])
def test_an_export_replaces_an_earlier_one_that_is_just_like_the_capture(scene, output, prints):
    made(scene, "plain", prints)
    for _ in range(2):
        assert main(["export", "a.lfseg", "views", "-o", output, "--overwrite"]) == 0
    assert np.array_equal(lfseg.read(output).views, scene.views[1:4, 1:4])


def test_a_run_over_projects_does_not_replace_their_captures(scene, capsys):
    before = made(scene, "plain")[1].read_bytes()
    Path("a.lfseg").rename("b.lfseg")
    assert main(["depth", "b.lfseg", "none.npy", "-o", ".", "--overwrite"]) == 1
    assert "would replace the input" in capsys.readouterr().err and Path("b.npy").read_bytes() == before
