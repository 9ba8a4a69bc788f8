"""The SQL from each format version to the next. A new database is version 0, and runs all of it."""

_ARTIFACT_COLUMNS = """
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    checksum INTEGER NOT NULL,
    record TEXT NOT NULL
"""
CREATE_TABLES = f"""
CREATE TABLE IF NOT EXISTS models ({_ARTIFACT_COLUMNS});
CREATE TABLE IF NOT EXISTS datasets ({_ARTIFACT_COLUMNS});
CREATE TABLE IF NOT EXISTS jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    created TEXT NOT NULL,
    status TEXT NOT NULL,
    settings TEXT NOT NULL,
    latest TEXT NOT NULL DEFAULT '{{}}',       -- the last point of its history
    furthest INTEGER NOT NULL DEFAULT 0,       -- the highest step at which it was interrupted
    interruptions INTEGER NOT NULL DEFAULT 0,  -- how often since then
    model TEXT REFERENCES models (id) ON DELETE SET NULL,
    error TEXT
);
CREATE INDEX IF NOT EXISTS jobs_by_status ON jobs (status, number);
CREATE TABLE IF NOT EXISTS points (
    job TEXT REFERENCES jobs (id) ON DELETE CASCADE,
    step INTEGER,
    point TEXT NOT NULL,
    PRIMARY KEY (job, step)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS snapshots (
    job TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    step INTEGER NOT NULL,
    content BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS corrections (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    created TEXT NOT NULL,
    label INTEGER NOT NULL,
    held_out INTEGER NOT NULL,
    image BLOB NOT NULL UNIQUE  -- 28×28 bytes, row by row
);
"""

ADD_CORRECTION_STROKES = "ALTER TABLE corrections ADD COLUMN drawing TEXT;"

# Existing rows are assigned to the owner.
ADD_PEOPLE = """
CREATE TABLE people (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    created TEXT
);
INSERT INTO people (id, name) VALUES ('owner', 'Teacher'), ('class', 'Class link');
CREATE TABLE tokens (
    digest TEXT PRIMARY KEY,  -- SHA-256
    person TEXT,              -- null once it is revoked
    ended TEXT                -- then, the reason
) WITHOUT ROWID;
CREATE TABLE classroom (
    owner_token TEXT,
    class_token TEXT,
    code TEXT,
    time_limit REAL NOT NULL,
    quota_megabytes REAL NOT NULL,
    round INTEGER NOT NULL,
    round_is_open INTEGER NOT NULL
);
INSERT INTO classroom VALUES (NULL, NULL, NULL, 300, 200, 0, 0);
CREATE TABLE handwriting (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    person TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    round INTEGER NOT NULL,
    label INTEGER NOT NULL,
    image BLOB NOT NULL,  -- 28×28 bytes, row by row
    UNIQUE (person, round, label)
);

ALTER TABLE models ADD COLUMN person TEXT NOT NULL DEFAULT 'owner';
ALTER TABLE models ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE datasets ADD COLUMN person TEXT NOT NULL DEFAULT 'owner';
ALTER TABLE datasets ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;

ALTER TABLE jobs ADD COLUMN person TEXT NOT NULL DEFAULT 'owner';
ALTER TABLE jobs ADD COLUMN memory INTEGER NOT NULL DEFAULT 0;    -- these three as planned
ALTER TABLE jobs ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN is_small INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN started REAL;                         -- the start of its latest time slice, in Unix time
ALTER TABLE jobs ADD COLUMN spent REAL NOT NULL DEFAULT 0;        -- the seconds of its earlier time slices
CREATE INDEX jobs_by_person ON jobs (person, started);

ALTER TABLE corrections RENAME TO shared_corrections;
CREATE TABLE corrections (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    created TEXT NOT NULL,
    label INTEGER NOT NULL,
    held_out INTEGER NOT NULL,
    image BLOB NOT NULL,
    drawing TEXT,
    person TEXT NOT NULL,
    UNIQUE (person, image)
);
UPDATE sqlite_sequence SET name = 'corrections' WHERE name = 'shared_corrections';
INSERT INTO corrections SELECT number, created, label, held_out, image, drawing, 'owner' FROM shared_corrections;
DROP TABLE shared_corrections;
"""

# Models of version 1 have no mnist_accuracy. It equals their test accuracy if the test split was MNIST's, which ex4's
# is at 20×20. The scheduler finds the rest through the index, and scores them in the background.
BACKFILL_MNIST_ACCURACY = """
UPDATE models SET record = json_set(record, '$.mnist_accuracy', json_extract(record, '$.test_accuracy'))
WHERE json_extract(record, '$.mnist_accuracy') IS NULL AND CASE json_extract(record, '$.settings.dataset')
    WHEN 'ex4' THEN json_extract(record, '$.side') = 20
    ELSE coalesce(json_extract(record, '$.settings.dataset'), 'mnist') = 'mnist'
END;
CREATE INDEX unscored_models ON models (bytes) WHERE json_extract(record, '$.mnist_accuracy') IS NULL;
"""

MIGRATIONS = (CREATE_TABLES, ADD_CORRECTION_STROKES, ADD_PEOPLE, BACKFILL_MNIST_ACCURACY)
