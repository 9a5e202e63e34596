"""The one error that a user can mend."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file or setting and the cause."""
