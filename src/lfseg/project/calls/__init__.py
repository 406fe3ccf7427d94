"""The public calls of a `Project`, in one class for each kind of work."""
