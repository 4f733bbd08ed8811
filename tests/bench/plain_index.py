"""What history would cost on SQLite's own indexes and one FTS5 table, in place of index.db."""

import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from history import medians_ms

INDEXED = ("status", '"trigger"', "user", "vm", "verdict", "kind", "chat", "created_at")
PAGE = "SELECT id FROM runs WHERE {} ORDER BY id DESC LIMIT 50"
HALF_A_YEAR_AGO = "strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-180 days')"
QUESTIONS = {
    "one status": PAGE.format("status = 'failed'"),
    "two filters": PAGE.format("status = 'failed' AND \"trigger\" = 'manual'"),
    "until half a year ago": PAGE.format(f"created_at <= {HALF_A_YEAR_AGO}"),
    "common values that never meet": PAGE.format("\"trigger\" = 'chat' AND user = 'user1'"),
    "a count of all": "SELECT count(*) FROM runs",
    "a count of one status": "SELECT count(*) FROM runs WHERE status = 'succeeded'",
    "timeline": "SELECT substr(created_at, 1, 10), count(*), sum(status = 'failed') FROM runs "
                "GROUP BY 1",
    "a rare word": "SELECT rowid FROM text WHERE text MATCH 'segfaulted' ORDER BY 1 DESC LIMIT 50",
}


def timed(name, db, script):
    began = time.perf_counter()
    db.executescript(script)
    print(f"{name:34}{time.perf_counter() - began:9.1f} s", flush=True)


def main(filler, runs):
    with tempfile.TemporaryDirectory() as home:
        subprocess.run([filler, home, runs], check=True)
        store = Path(home) / "sandboxvm.db"
        size = store.stat().st_size
        db = sqlite3.connect(store, isolation_level=None)
        timed("indexing", db, "".join(
            f"CREATE INDEX plain_{n} ON runs ({column});" for n, column in enumerate(INDEXED)) + """
            CREATE VIRTUAL TABLE text USING fts5 (command, stdout, content = runs,
                                                  content_rowid = id, tokenize = trigram);
            INSERT INTO text (text) VALUES ('rebuild'); ANALYZE; PRAGMA wal_checkpoint(TRUNCATE)""")
        print(f"{'size of the indexes':34}{(store.stat().st_size - size) / 1e6:9.0f} MB")
        for name, sql in QUESTIONS.items():
            took, = medians_ms(lambda: db.execute(sql).fetchall(), rounds=5)
            print(f"{name:34}{took:9.2f} ms", flush=True)
        # A deleted row's trigrams stay in the file until FTS5 has merged all of its segments.
        timed("erasing one run from FTS5", db, """
            INSERT INTO text (text, rowid, command, stdout)
                SELECT 'delete', id, command, stdout FROM runs WHERE id = 1000;
            INSERT INTO text (text) VALUES ('optimize')""")
        timed("erasing by VACUUM", db, "VACUUM")


if __name__ == "__main__":
    main(*sys.argv[1:])
