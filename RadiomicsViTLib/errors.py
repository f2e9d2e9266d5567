"""The errors that a user can cause."""


class RadiomicsViTError(Exception):
    """Base of every error that a user can cause. Its text says what was found, what was expected and what to do."""


class MissingDependencyError(RadiomicsViTError):
    """A job needs a library that is not installed."""
