"""Packages that are found on the path as installed ones are, without the wait for pip."""

import tomllib

from tests.docs.manual import examples


def add_package(site, entry_points):
    """`entry_points` has the names and their objects for each group."""
    about = site / "outside-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: outside\nVersion: 1.0\n")
    groups = [[f"[{group}]", *map(" = ".join, names.items())] for group, names in entry_points.items()]
    (about / "entry_points.txt").write_text("".join(f"{line}\n" for lines in groups for line in lines))
    return site


def add_package_of(page, site):
    """The package whose files a page of the manual shows."""
    files = {each.file_name: each.text for each in examples("python", "toml", pages=[page]) if each.file_name}
    add_package(site, tomllib.loads(files.pop("pyproject.toml"))["project"]["entry-points"])
    for name, text in files.items():
        (site / name).write_text(text)
    return site
