-- Deploys, the tasks that went live with them, and the hook that follows a merge.

CREATE TABLE deploys (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id  TEXT NOT NULL REFERENCES projects,
    task_id     TEXT REFERENCES tasks,
    address     JSON TEXT NOT NULL,
    state       TEXT NOT NULL,
    revision    TEXT NOT NULL DEFAULT '',
    previous    TEXT NOT NULL DEFAULT '',
    approval_id INTEGER,
    approved_by INTEGER,
    remarks     JSON TEXT NOT NULL DEFAULT '[]',
    excerpt     TEXT NOT NULL DEFAULT '',
    created_at  REAL NOT NULL,
    finished_at REAL
);
CREATE INDEX deploys_by_project ON deploys (project_id, id);
CREATE INDEX deploys_by_state ON deploys (state);

CREATE TABLE shipments (
    task_id   TEXT PRIMARY KEY REFERENCES tasks,
    deploy_id INTEGER NOT NULL REFERENCES deploys,
    announced INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX shipments_by_deploy ON shipments (deploy_id);

-- A row lasts until the hook has ended, or has been reported as cut off.
CREATE TABLE hooks (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id    TEXT NOT NULL REFERENCES tasks,
    project_id TEXT NOT NULL REFERENCES projects,
    revision   TEXT NOT NULL,
    started    INTEGER NOT NULL DEFAULT 0
);
