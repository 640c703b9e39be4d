-- Schedules and their runs, the reports of analyses, and the backlog.

CREATE TABLE schedules (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL,
    project_id TEXT REFERENCES projects,
    spec       JSON TEXT NOT NULL,
    paused     INTEGER NOT NULL,
    since      REAL NOT NULL, -- Every occurrence up to this moment is accounted for.
    zone       TEXT, -- The time zone that its timer was last set in.
    created_at REAL NOT NULL
);
CREATE UNIQUE INDEX schedules_by_name ON schedules (coalesce(project_id, ''), name);

INSERT INTO schedules (name, spec, paused, since, created_at) VALUES (
    'morning-digest', '{"cron": "0 8 * * *", "action": "digest"}', 0, strftime('%s', 'now'), strftime('%s', 'now')
);

CREATE TABLE reports (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id TEXT NOT NULL REFERENCES projects,
    focus      TEXT NOT NULL,
    depth      TEXT NOT NULL,
    question   TEXT NOT NULL,
    model      TEXT,
    address    JSON TEXT NOT NULL,
    background INTEGER NOT NULL,
    status     TEXT NOT NULL DEFAULT 'queued',
    attempts   INTEGER NOT NULL DEFAULT 0,
    base       TEXT,
    metrics    TEXT,
    session    TEXT,
    summary    TEXT NOT NULL DEFAULT '',
    reason     JSON TEXT,
    repeats    INTEGER REFERENCES reports,
    cost_usd   REAL NOT NULL DEFAULT 0,
    created_at REAL NOT NULL,
    ended_at   REAL
);
CREATE INDEX reports_by_subject ON reports (project_id, focus, id);
CREATE INDEX reports_open ON reports (id) WHERE ended_at IS NULL;

CREATE TABLE findings (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    report_id INTEGER NOT NULL REFERENCES reports,
    origin    INTEGER, -- The id that it had when it was first found.
    standing  TEXT NOT NULL,
    title     TEXT NOT NULL,
    detail    TEXT NOT NULL,
    severity  TEXT NOT NULL,
    task_id   TEXT REFERENCES tasks
);
CREATE INDEX findings_by_report ON findings (report_id);
CREATE INDEX findings_by_origin ON findings (origin);

CREATE TABLE schedule_runs (
    id          INTEGER PRIMARY KEY,
    schedule_id INTEGER NOT NULL REFERENCES schedules ON DELETE CASCADE,
    due_at      REAL, -- NULL for a run that someone asked for.
    outcome     TEXT NOT NULL,
    reason      JSON TEXT,
    task_id     TEXT REFERENCES tasks,
    report_id   INTEGER REFERENCES reports,
    at          REAL NOT NULL,
    UNIQUE (schedule_id, due_at)
);
CREATE INDEX schedule_runs_in_order ON schedule_runs (schedule_id, id);
CREATE INDEX schedule_runs_by_time ON schedule_runs (at);

CREATE TABLE notes (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id TEXT REFERENCES projects,
    text       TEXT NOT NULL,
    tags       JSON TEXT NOT NULL,
    material   TEXT NOT NULL,
    stems      TEXT NOT NULL,
    archived   INTEGER NOT NULL DEFAULT 0,
    task_id    TEXT REFERENCES tasks,
    created_by INTEGER NOT NULL,
    created_at REAL NOT NULL
);
CREATE INDEX notes_by_project ON notes (project_id, id);
