"""Run as a program, this exits with Qt's first complaint if Qt cannot open a window."""

import os
import sys

from qtpy.QtCore import QtMsgType, qInstallMessageHandler
from qtpy.QtGui import QGuiApplication


def main() -> None:
    complaints: list[str] = []

    def note(kind: QtMsgType, context: object, message: str) -> None:
        complaints.append(" ".join(message.split()))
        if kind == QtMsgType.QtFatalMsg:
            print(complaints[0], file=sys.stderr, flush=True)
            os._exit(1)  # before Qt aborts, which would leave a core dump

    qInstallMessageHandler(note)
    QGuiApplication([])


if __name__ == "__main__":
    main()
