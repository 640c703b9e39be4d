-- What keeps reports and searches as quick with a long past as with a short one.

-- All runs and verdicts there have been, added up. The project is '' for work that belongs to none.
CREATE TABLE totals (
    project_id    TEXT NOT NULL,
    role          TEXT NOT NULL,
    model         TEXT NOT NULL,
    runs          INTEGER NOT NULL DEFAULT 0,
    usd           REAL NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cached_tokens INTEGER NOT NULL DEFAULT 0,
    checks        INTEGER NOT NULL DEFAULT 0,
    failed        INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (project_id, role, model)
) WITHOUT ROWID;

INSERT INTO totals
SELECT coalesce(project_id, ''), role, model, count(*), total(usd),
       sum(input_tokens), sum(output_tokens), sum(cached_tokens), 0, 0
FROM runs GROUP BY 1, 2, 3;

CREATE TRIGGER totals_follow_new_runs AFTER INSERT ON runs
BEGIN
    INSERT INTO totals VALUES (
        coalesce(new.project_id, ''), new.role, new.model, 1, new.usd,
        new.input_tokens, new.output_tokens, new.cached_tokens, 0, 0
    ) ON CONFLICT DO UPDATE SET
        runs = runs + 1, usd = usd + new.usd, input_tokens = input_tokens + new.input_tokens,
        output_tokens = output_tokens + new.output_tokens, cached_tokens = cached_tokens + new.cached_tokens;
END;

-- A run moves to another row when the provider's name for its model replaces the short one.
CREATE TRIGGER totals_follow_costs AFTER UPDATE OF model, usd, input_tokens, output_tokens, cached_tokens ON runs
BEGIN
    UPDATE totals SET
        runs = runs - 1, usd = usd - old.usd, input_tokens = input_tokens - old.input_tokens,
        output_tokens = output_tokens - old.output_tokens, cached_tokens = cached_tokens - old.cached_tokens
    WHERE project_id = coalesce(old.project_id, '') AND role = old.role AND model = old.model;
    INSERT INTO totals VALUES (
        coalesce(new.project_id, ''), new.role, new.model, 1, new.usd,
        new.input_tokens, new.output_tokens, new.cached_tokens, 0, 0
    ) ON CONFLICT DO UPDATE SET
        runs = runs + 1, usd = usd + new.usd, input_tokens = input_tokens + new.input_tokens,
        output_tokens = output_tokens + new.output_tokens, cached_tokens = cached_tokens + new.cached_tokens;
END;

DROP INDEX runs_by_time;

-- Whose work each check judged. A worker fills it (agents/quality.py), as only the roster knows who writes code.
CREATE TABLE verdicts (
    check_id   INTEGER PRIMARY KEY REFERENCES checks,
    at         REAL NOT NULL,
    project_id TEXT NOT NULL,
    role       TEXT NOT NULL,
    model      TEXT NOT NULL,
    failed     INTEGER NOT NULL
);
CREATE INDEX verdicts_by_time ON verdicts (at);

CREATE TRIGGER totals_follow_verdicts AFTER INSERT ON verdicts
BEGIN
    INSERT INTO totals (project_id, role, model, checks, failed)
    VALUES (new.project_id, new.role, new.model, 1, new.failed)
    ON CONFLICT DO UPDATE SET checks = checks + 1, failed = failed + new.failed;
END;

DROP INDEX checks_by_time;

-- Each merged task that is not an undo. Its rounds are counted at once, because the events that tell them are pruned.
CREATE VIEW merged_tasks AS
SELECT id AS task_id, finished_at AS at, project_id, finished_at - created_at AS seconds, 1 + (
    SELECT count(*) FROM events INDEXED BY events_of_rework WHERE kind = 'step.reopened' AND task_id = tasks.id
    AND json_extract(data, '$.why') IN ('gates', 'review', 'unmet')
) AS rounds
FROM tasks WHERE merged IS NOT NULL AND finished_at IS NOT NULL AND reverts IS NULL;

CREATE TABLE merges (
    task_id    TEXT PRIMARY KEY REFERENCES tasks,
    at         REAL NOT NULL,
    project_id TEXT,
    seconds    REAL NOT NULL,
    rounds     INTEGER NOT NULL
);
CREATE INDEX merges_by_time ON merges (at);
CREATE INDEX merges_by_project ON merges (project_id);
CREATE INDEX merges_by_seconds ON merges (seconds);
CREATE INDEX merges_by_rounds ON merges (rounds);

INSERT INTO merges SELECT * FROM merged_tasks;

CREATE TRIGGER merges_follow_tasks AFTER UPDATE OF merged ON tasks
BEGIN
    INSERT OR IGNORE INTO merges SELECT * FROM merged_tasks WHERE task_id = new.id;
END;

-- The search indexes gain the project, in hex so that it is one word, and a search of one skips the others.
DROP TRIGGER transcripts_leave_with_their_events;
ALTER TABLE task_index RENAME TO old_task_index;
ALTER TABLE transcript_index RENAME TO old_transcript_index;

CREATE VIRTUAL TABLE task_index USING fts5 (title, body, project, task_id UNINDEXED, tokenize = 'ascii');
CREATE VIRTUAL TABLE transcript_index USING fts5 (title, body, project, task_id UNINDEXED, tokenize = 'ascii');

INSERT INTO task_index (rowid, title, body, project, task_id)
SELECT rowid, title, body, (SELECT hex(project_id) FROM tasks WHERE id = task_id), task_id FROM old_task_index;
INSERT INTO transcript_index (rowid, title, body, project, task_id)
SELECT rowid, title, body, (SELECT hex(project_id) FROM tasks WHERE id = task_id), task_id FROM old_transcript_index;

PRAGMA secure_delete = ON;  -- Or words that a client later has erased would stay in the old indexes' pages.
DROP TABLE old_task_index;
DROP TABLE old_transcript_index;

CREATE TRIGGER transcripts_leave_with_their_events AFTER DELETE ON events WHEN old.run_id IS NOT NULL
BEGIN
    DELETE FROM transcript_index WHERE rowid = old.id;
END;
