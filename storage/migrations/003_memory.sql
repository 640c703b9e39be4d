-- What each project has learnt: decisions, a module map, and links to other projects.

CREATE TABLE decisions (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id TEXT NOT NULL,
    kind       TEXT NOT NULL,
    title      TEXT NOT NULL,
    body       TEXT NOT NULL,
    category   TEXT,
    tags       JSON TEXT NOT NULL,
    module     TEXT,
    task_id    TEXT,
    successor  INTEGER,
    retired    INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL
);
CREATE INDEX decisions_by_project ON decisions (project_id, id);
CREATE INDEX decisions_by_kind ON decisions (project_id, kind, id) WHERE successor IS NULL AND NOT retired;
CREATE INDEX decisions_by_module ON decisions (project_id, module, id) WHERE successor IS NULL AND NOT retired;
CREATE INDEX decisions_by_title ON decisions (project_id, title) WHERE successor IS NULL AND NOT retired;

-- The stems (storage/fulltext.py) of the decisions in force, under their ids.
CREATE VIRTUAL TABLE decision_index USING fts5 (title, labels, body, tokenize = 'ascii');
CREATE VIRTUAL TABLE decision_terms USING fts5vocab (decision_index, 'row');

CREATE TABLE modules (
    project_id TEXT NOT NULL,
    name       TEXT NOT NULL,
    path       TEXT NOT NULL,
    summary    TEXT NOT NULL,
    PRIMARY KEY (project_id, name)
);

-- A link has a row for each of its ends.
CREATE TABLE project_links (
    project_id TEXT NOT NULL,
    other_id   TEXT NOT NULL,
    note       TEXT NOT NULL,
    PRIMARY KEY (project_id, other_id)
);
