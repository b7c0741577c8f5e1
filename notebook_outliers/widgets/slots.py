"""What fills each place of the explorer. Every entry is built as `entry(state, scheduler)`."""

from collections.abc import Callable

from traitlets import HasTraits

from .clusters.diagnosing import Diagnoser
from .clusters.rounds import RoundKeeper
from .clusters.view import ClusterView
from .downloads import DownloadMenu
from .lower.list_keeper import ListKeeper
from .lower.pane import LowerPane
from .opening import FileLine, Opener, OpenMenu, ReadingPanel, UploadPrompt
from .other_methods import ConsensusView, CustomView
from .panels.cell_checks import CellChecksBox
from .panels.columns import ColumnPicker
from .panels.context import ContextPicker, GroupKeeper
from .panels.method_view import MethodView
from .reviewing import BrowserKeeper, Rechecker, ReviewKeeper, ReviewStatus, VerdictKeeper
from .rules.axes import AxesKeeper, ColourKeeper
from .rules.comparing import ComparisonKeeper
from .rules.fitting import Fitter
from .rules.selection import FindingKeeper
from .rules.stability import StabilityCounter
from .runtime import Rule, Scheduler, View
from .state import ExplorerState
from .threshold.rules import Player, ScaleKeeper
from .threshold.view import ThresholdView

Build = Callable[[ExplorerState, Scheduler], View[HasTraits]]

# They last as long as the explorer, and exist before it has a table.
RULES: list[Callable[[ExplorerState, Scheduler], Rule[HasTraits]]] = [
    Fitter,
    ComparisonKeeper,
    StabilityCounter,
    AxesKeeper,
    ColourKeeper,
    FindingKeeper,
    GroupKeeper,
    ListKeeper,
    RoundKeeper,
    Diagnoser,
    Player,
    ScaleKeeper,
    Opener,
    ReviewKeeper,
    Rechecker,
    VerdictKeeper,
    BrowserKeeper,
]

# These are always on screen, with or without a table.
# In the header's second line, ahead of the notes:
FILE_LINE: list[Build] = [FileLine, ReviewStatus]
# At the right end of the header:
MENUS: list[Build] = [OpenMenu, DownloadMenu]
# Across the whole width, under the header:
BANNERS: list[Build] = [ReadingPanel]

# Until there is a table.
PROMPT: Build = UploadPrompt

# Once there is a table, with or without a result: the column of settings, above the method's.
SETTINGS_ABOVE: list[Build] = [ColumnPicker, ContextPicker, CellChecksBox]
METHOD_VIEWS: dict[str, Callable[[ExplorerState, Scheduler], MethodView]] = {
    "clusters": ClusterView,
    "threshold": ThresholdView,
    "consensus": ConsensusView,
    "custom": CustomView,
}

# Under the plots, while there is a result.
LOWER: Build = LowerPane
