CREATE TABLE forges (
    id            TEXT PRIMARY KEY REFERENCES projects,
    place         TEXT NOT NULL,
    backlog       INTEGER NOT NULL,
    read_until    REAL NOT NULL,
    poll_at       REAL NOT NULL DEFAULT 0,
    limited_until REAL NOT NULL DEFAULT 0,
    failures      INTEGER NOT NULL DEFAULT 0,
    problem       JSON TEXT
);

CREATE TABLE issues (
    id         INTEGER PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects,
    place      TEXT NOT NULL,
    marker     TEXT NOT NULL,
    task_id    TEXT REFERENCES tasks,
    number     INTEGER,
    url        TEXT,
    closed     INTEGER NOT NULL DEFAULT 0,
    settled    INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX issues_by_number ON issues (project_id, place, number);
CREATE INDEX issues_by_task ON issues (task_id);

CREATE TABLE pull_requests (
    id         INTEGER PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects,
    place      TEXT NOT NULL,
    task_id    TEXT NOT NULL REFERENCES tasks,
    branch     TEXT NOT NULL,
    unsent     INTEGER NOT NULL DEFAULT 1,
    pushed     TEXT,
    number     INTEGER,
    url        TEXT,
    seen       JSON TEXT NOT NULL DEFAULT '[]',
    merged     INTEGER NOT NULL DEFAULT 0,
    whole      TEXT,
    settled    INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX pull_requests_by_task ON pull_requests (task_id);
