"""For tests that run commands and then compare what is on disk."""

from roomfix.cli.main import main


def roomfix(*arguments):
    """The exit status."""
    return main(list(map(str, arguments)))


def contents(folder):
    """Every file below the folder, hidden ones too, by its relative path."""
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
