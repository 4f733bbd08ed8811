"""Checks every #include against the table of folders in doc/architecture.md.

A file may include its own folder and those in earlier rows, and only if they are in every program
that it is in itself. A row's folder covers its subfolders, unless they have rows.
"""

import re
import sys
from pathlib import Path

ROW = re.compile(r"^\| `((?:src|ui)[\w/]*)` \| ([a-z, ]+) \|", re.M)
INCLUDE = re.compile(r'^#include "(.+/.+?)(?:\.inc)?"', re.M)
EVERYWHERE = {"service", "helpers", "client"}


def read_layers(page):
    """Maps each folder to its place in the order and the programs that it is in."""
    return {Path(folder): (place, EVERYWHERE if programs == "all" else set(programs.split(", ")))
            for place, (folder, programs) in enumerate(ROW.findall(page))}


def folder_of(path, layers):
    return next((folder for folder in path.parents if folder in layers), None)


def problems(root):
    layers = read_layers((root / "doc/architecture.md").read_text())
    yield from (f"{folder} is in the table, and doesn't exist"
                for folder in layers if not (root / folder).is_dir())
    for source in sorted((*root.glob("src/**/*.[ch]"), *root.glob("ui/**/*.[ch]"))):
        path = source.relative_to(root)
        own = folder_of(path, layers)
        if not own:
            yield f"{path} is in no folder of the table"
            continue
        for name in INCLUDE.findall(source.read_text()):
            other = folder_of(Path(name if name.startswith("ui/") else f"src/{name}"), layers)
            if not other:
                yield f"{path} includes {name}, which is in no folder of the table"
            elif layers[other][0] > layers[own][0]:
                yield f"{path} includes {name}, but {other} comes after {own}"
            elif lacking := layers[own][1] - layers[other][1]:
                yield f"{path} includes {name}, but {other} is not in the {min(lacking)}"


if __name__ == "__main__":
    found = list(problems(Path(sys.argv[1])))
    if found:
        sys.exit("\n".join([*found, "See the table of folders in doc/architecture.md."]))
