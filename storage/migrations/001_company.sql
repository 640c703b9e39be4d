-- People, projects, tasks and everything that happens to them. Times are Unix seconds.

CREATE TABLE state (
    name  TEXT PRIMARY KEY,
    value JSON TEXT NOT NULL
);

CREATE TABLE people (
    id            INTEGER PRIMARY KEY,
    name          TEXT NOT NULL,
    role          TEXT NOT NULL,
    projects      JSON TEXT NOT NULL,
    language      TEXT NOT NULL,
    from_settings INTEGER NOT NULL,
    joined_at     REAL NOT NULL
);

CREATE TABLE former_people (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL
);

CREATE TABLE invites (
    digest     TEXT PRIMARY KEY,
    role       TEXT NOT NULL,
    projects   JSON TEXT NOT NULL,
    expires_at REAL NOT NULL
);

CREATE TABLE projects (
    id         TEXT PRIMARY KEY,
    path       TEXT NOT NULL,
    branch     TEXT NOT NULL,
    settings   JSON TEXT NOT NULL,
    removed    INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL
);

CREATE TABLE tasks (
    id          TEXT PRIMARY KEY,
    prefix      TEXT NOT NULL,
    number      INTEGER NOT NULL,
    project_id  TEXT REFERENCES projects,
    parent_id   TEXT REFERENCES tasks,
    is_feature  INTEGER NOT NULL DEFAULT 0,
    title       TEXT NOT NULL,
    brief       TEXT NOT NULL,
    original    TEXT NOT NULL,
    material    TEXT NOT NULL,
    attachments JSON TEXT NOT NULL,
    source      TEXT NOT NULL,
    address     JSON TEXT NOT NULL,
    created_by  INTEGER NOT NULL,
    priority    INTEGER NOT NULL,
    status      TEXT NOT NULL,
    epoch       INTEGER NOT NULL DEFAULT 0,
    route       TEXT,
    summary     TEXT NOT NULL DEFAULT '',
    notes       JSON TEXT NOT NULL DEFAULT '[]',
    pipeline    JSON TEXT NOT NULL DEFAULT '[]',
    review_plan INTEGER NOT NULL DEFAULT 0,
    model       TEXT,
    effort      TEXT,
    stop_after  TEXT,
    unsandboxed INTEGER NOT NULL DEFAULT 0,
    replans     INTEGER NOT NULL DEFAULT 0,
    rounds      INTEGER NOT NULL DEFAULT 0,
    crashes     INTEGER NOT NULL DEFAULT 0,
    base        TEXT,
    head        TEXT,
    reverts     TEXT REFERENCES tasks,
    merged      TEXT,
    closed      INTEGER NOT NULL DEFAULT 0,
    created_at  REAL NOT NULL,
    finished_at REAL,
    UNIQUE (prefix, number)
);
CREATE INDEX tasks_open ON tasks (created_at) WHERE NOT closed;
CREATE INDEX tasks_by_project ON tasks (project_id, created_at);
CREATE INDEX tasks_by_status ON tasks (status, created_at);
CREATE INDEX tasks_by_time ON tasks (created_at);
CREATE INDEX tasks_by_finish ON tasks (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX tasks_by_parent ON tasks (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_by_revert ON tasks (reverts) WHERE reverts IS NOT NULL;

CREATE TABLE task_needs (
    task_id  TEXT NOT NULL REFERENCES tasks,
    needs_id TEXT NOT NULL REFERENCES tasks,
    PRIMARY KEY (task_id, needs_id)
);
CREATE INDEX task_needs_reversed ON task_needs (needs_id);

CREATE TABLE steps (
    id        INTEGER PRIMARY KEY,
    task_id   TEXT NOT NULL REFERENCES tasks,
    spec      JSON TEXT NOT NULL,
    status    TEXT NOT NULL DEFAULT 'pending',
    epoch     INTEGER NOT NULL DEFAULT 0,
    rounds    INTEGER NOT NULL DEFAULT 0,
    crashes   INTEGER NOT NULL DEFAULT 0,
    lane      INTEGER,
    session   TEXT,
    notes     JSON TEXT NOT NULL DEFAULT '[]',
    grants    JSON TEXT NOT NULL DEFAULT '[]',
    conflicts JSON TEXT NOT NULL DEFAULT '[]',
    report    JSON TEXT,
    reported  INTEGER NOT NULL DEFAULT 0,
    failure   JSON TEXT,
    begun     INTEGER NOT NULL DEFAULT 0,
    start     TEXT,
    finish    TEXT,
    replaced  INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX steps_by_task ON steps (task_id);

-- Apart from steps, so that an agent's every move does not wake the pipeline.
CREATE TABLE activities (
    step_id INTEGER PRIMARY KEY REFERENCES steps,
    text    TEXT NOT NULL
);

CREATE TABLE checks (
    id         INTEGER PRIMARY KEY,
    task_id    TEXT NOT NULL REFERENCES tasks,
    result     JSON TEXT NOT NULL,
    created_at REAL NOT NULL
);
CREATE INDEX checks_by_task ON checks (task_id);

CREATE TABLE documents (
    id      INTEGER PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks,
    step_id INTEGER REFERENCES steps,
    name    TEXT NOT NULL,
    UNIQUE (task_id, name)
);

CREATE TABLE approvals (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    kind       TEXT NOT NULL,
    address    JSON TEXT NOT NULL,
    project_id TEXT,
    task_id    TEXT REFERENCES tasks,
    step_id    INTEGER REFERENCES steps,
    slot       TEXT,
    subject    TEXT NOT NULL,
    prompt     JSON TEXT NOT NULL,
    detail     TEXT NOT NULL,
    data       JSON TEXT NOT NULL,
    choices    JSON TEXT NOT NULL,
    owner_only INTEGER NOT NULL,
    state      TEXT NOT NULL DEFAULT 'pending',
    choice     TEXT,
    comment    TEXT NOT NULL DEFAULT '',
    decided_by INTEGER,
    created_at REAL NOT NULL,
    decided_at REAL
);
CREATE INDEX approvals_pending ON approvals (id) WHERE state = 'pending';
CREATE INDEX approvals_by_task ON approvals (task_id) WHERE task_id IS NOT NULL;

CREATE TABLE waits (
    id          INTEGER PRIMARY KEY,
    holder      TEXT NOT NULL,
    task_id     TEXT REFERENCES tasks,
    reason      TEXT NOT NULL,
    approval_id INTEGER REFERENCES approvals,
    until       REAL
);
CREATE INDEX waits_by_holder ON waits (holder);
CREATE INDEX waits_by_task ON waits (task_id);

CREATE TABLE runs (
    id            INTEGER PRIMARY KEY,
    role          TEXT NOT NULL,
    model         TEXT NOT NULL,
    project_id    TEXT,
    task_id       TEXT REFERENCES tasks,
    step_id       INTEGER REFERENCES steps,
    session       TEXT,
    allowance     REAL NOT NULL,
    usd           REAL NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cached_tokens INTEGER NOT NULL DEFAULT 0,
    ending        TEXT,
    started_at    REAL NOT NULL,
    ended_at      REAL
);
CREATE INDEX runs_by_task ON runs (task_id);
CREATE INDEX runs_by_time ON runs (started_at, project_id, usd);
CREATE INDEX runs_by_project ON runs (project_id, started_at);
CREATE INDEX runs_open ON runs (id) WHERE ending IS NULL;

CREATE TABLE messages (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    address     JSON TEXT NOT NULL,
    person_id   INTEGER,
    text        TEXT NOT NULL,
    material    TEXT NOT NULL DEFAULT '',
    attachments JSON TEXT NOT NULL DEFAULT '[]',
    about       TEXT,
    pending     INTEGER NOT NULL,
    created_at  REAL NOT NULL
);
CREATE INDEX messages_by_address ON messages (address, id);
CREATE INDEX messages_pending ON messages (id) WHERE pending;

CREATE TABLE events (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    at         REAL NOT NULL,
    kind       TEXT NOT NULL,
    project_id TEXT,
    task_id    TEXT,
    run_id     INTEGER,
    person_id  INTEGER,
    data       JSON TEXT NOT NULL
);
CREATE INDEX events_by_task ON events (task_id, id) WHERE task_id IS NOT NULL;
CREATE INDEX events_by_run ON events (run_id, id) WHERE run_id IS NOT NULL;
CREATE INDEX events_by_person ON events (id) WHERE person_id IS NOT NULL;

CREATE TRIGGER events_are_append_only BEFORE UPDATE ON events
BEGIN
    SELECT RAISE(ABORT, 'events are append-only');
END;
