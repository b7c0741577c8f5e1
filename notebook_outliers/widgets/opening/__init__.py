"""Tables that come from the caller or from the browser, and the options to read a file with."""

from .opener import Opener, open_data
from .options import FileLine, ReadingPanel
from .uploads import OpenMenu, UploadPrompt

__all__ = ["FileLine", "OpenMenu", "Opener", "ReadingPanel", "UploadPrompt", "open_data"]
