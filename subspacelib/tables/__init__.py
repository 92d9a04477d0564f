"""Reading CSV, TSV and xlsx files as people save them, and writing results beside their rows.

It needs pandas, openpyxl and charset-normalizer, which the ``book`` extra installs.
"""

from .._checks import missing_extra

try:
    from ._table import Table, read
except ModuleNotFoundError as error:
    raise missing_extra(__name__, error) from error

__all__ = ["Table", "read"]
