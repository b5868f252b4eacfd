"""`wellworn lesson`: read, write, review and share lessons from a terminal."""

import click

from wellworn.commands.lesson import changes, export, lookup, review

command = click.Group(
    "lesson",
    [
        lookup.list_lessons,
        changes.add,
        changes.edit,
        review.review,
        changes.confirm,
        changes.share,
        changes.pause,
        changes.resume,
        changes.forget,
        export.export,
    ],
    help="The rules, findings and fixes that your agents are told.\n\n"
    "An ID is a lesson's id, or enough of its end or its beginning to tell it from the others.",
)
