"""The errors a user can cause. Each message is one line that names the cause."""


class RoomfixError(Exception):
    """Something that the user can mend; commands print it without a traceback."""


class InputError(RoomfixError):
    """A bag, photo, frame or table is missing, damaged or unusable."""


class SiteError(RoomfixError):
    """A site cannot be read or written."""


class OverwriteError(RoomfixError):
    """An output would take the place of something that the command may not overwrite."""


class SettingsError(RoomfixError):
    """A setting is unknown or out of range."""


class ConflictError(SiteError):
    """A site has changed since an editor opened it."""
