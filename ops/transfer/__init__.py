"""Export and import, as JSON Lines."""

from ops.transfer.exporting import export
from ops.transfer.importing import Report, import_file
from ops.transfer.options import Options

__all__ = ["Options", "Report", "export", "import_file"]
