"""What a project can be exported as. The command and the panel both write the entries of `KINDS`.

The command's help lists them, so this package imports the library only when it is used.
"""

from lfseg.writing.exports.kinds import KINDS, Kind, export
from lfseg.writing.exports.request import Request
from lfseg.writing.exports.target import Target

__all__ = ["KINDS", "Kind", "Request", "Target", "export"]
