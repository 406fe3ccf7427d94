"""Runs over many light fields: naming the results, skipping what is up to date, and a cluster."""

from lfseg.project.dataset.running import run_dataset
from lfseg.project.dataset.task import Outcome

__all__ = ["Outcome", "run_dataset"]
