"""A MkDocs hook that fills the reference of the command from its own help."""

import argparse
import os
from unittest import mock

from lfseg.cli.main import make_parser


def on_page_markdown(markdown, **_):
    if "<!-- commands -->" not in markdown:
        return markdown
    with mock.patch.dict(os.environ, COLUMNS="100", NO_COLOR="1"):
        (commands,) = (
            each for each in make_parser()._actions if isinstance(each, argparse._SubParsersAction)
        )
        sections = [
            f"## {name}\n\n```text\n{each.format_help()}```\n" for name, each in commands.choices.items()
        ]
    return markdown.replace("<!-- commands -->", "\n".join(sections))
