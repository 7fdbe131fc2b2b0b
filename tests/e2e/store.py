# SPDX-License-Identifier: GPL-2.0
"""
Keeps profiles as SQL text in profiles/, so that the model is tested on inputs that never change.

    store.py PROFILE NAME 'what it is a run of' [OUTPUT]

OUTPUT is a line that the program printed, which tests then find as the recording's stdout.
"""

import contextlib
import re
import sqlite3
import sys
from pathlib import Path

PROFILES = Path(__file__).resolve().parent / "profiles"
LICENCE = "-- SPDX-License-Identifier: GPL-2.0\n"
# The columns that can name the recording machine or its folders.
PATHS = {("arguments", "text"), ("binaries", "path"), ("symbols", "file")}
SYSTEM_FOLDERS = ("/lib", "/usr/bin/", "/usr/include/", "/usr/lib")


def schema_of(version):
    return PROFILES / f"schema{version}.sql"


def load(name, path):
    """Writes the stored profile @name to @path, and returns the program's output."""
    text = (PROFILES / f"{name}.sql").read_text()
    schema = re.search(r"^-- schema: (\d+)$", text, re.M)
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA synchronous = OFF;"
                         + (schema_of(schema[1]).read_text() if schema else "") + text)
    return "".join(re.findall(r"^-- output: (.*\n)", text, re.M))


def literal(table, column, value):
    if (table, column) == ("run", "host"):
        value = "host"
    if (table, column) in PATHS and value and not value.startswith(SYSTEM_FOLDERS):
        value = re.sub("^/.*/", "./", value)
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, float):
        return repr(float(f"{value:.7g}"))
    return "NULL" if value is None else str(value)


def insert(db, table):
    """One statement for the table's rows. A column that is the same in all is given once."""
    cursor = db.execute(f"SELECT * FROM {table} ORDER BY id")
    names = [column[0] for column in cursor.description]
    rows = [[literal(table, *cell) for cell in zip(names, row)] for row in cursor]
    if not rows:
        return ""
    varying = [i for i in range(len(names)) if i == 0 or len({row[i] for row in rows}) > 1]
    selected = (f"column{varying.index(i) + 1}" if i in varying else rows[0][i]
                for i in range(len(names)))
    values = ",\n".join("(" + ",".join(row[i] for i in varying) + ")" for row in rows)
    return f"INSERT INTO {table} SELECT {','.join(selected)} FROM (VALUES\n{values});\n"


def save(profile, name, description, output=None):
    with contextlib.closing(sqlite3.connect(f"file:{profile}?mode=ro", uri=True)) as db:
        [(version,)], [(application,)] = (db.execute(f"PRAGMA {key}")
                                          for key in ("user_version", "application_id"))
        tables = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        schema = (f"{LICENCE}PRAGMA application_id = {application};\n"
                  f"PRAGMA user_version = {version};\n"
                  + "".join(f"{sql};\n" for sql in tables.values()))
        if not schema_of(version).exists():
            schema_of(version).write_text(schema)
        if schema_of(version).read_text() != schema:
            sys.exit(f"{profile} does not have the tables of {schema_of(version)}")
        (PROFILES / f"{name}.sql").write_text(
            f"{LICENCE}-- {description}\n-- schema: {version}\n"
            + (f"-- output: {output}\n" if output else "")
            + "".join(insert(db, table) for table in tables))


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    save(*sys.argv[1:])
