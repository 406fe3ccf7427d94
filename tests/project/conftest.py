import numpy as np
import pytest

from lfseg import Project


@pytest.fixture(scope="session")
def results(scene):
    project = Project(scene.field)
    project.segment()
    return project.results


@pytest.fixture
def project(scene, results):
    """A segmented project with no objects."""
    project = Project(scene.field)
    project.analysis.results = results
    return project


@pytest.fixture(scope="session")
def strokes(scene):
    """Scribbles on the centre view: a sparse grid well inside each true object."""
    from scipy.ndimage import maximum_filter, minimum_filter

    truth = np.asarray(scene.labels[2, 2])
    inside = maximum_filter(truth, 5) == minimum_filter(truth, 5)
    return np.where(inside & (np.indices(truth.shape)[0] % 6 == 0), truth, 0)
