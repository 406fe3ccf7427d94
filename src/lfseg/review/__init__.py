"""Checking objects in all views: where labels and pictures disagree, and a sheet that shows it."""
