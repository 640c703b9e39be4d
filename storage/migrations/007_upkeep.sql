-- What budgets and pruning need to be quick.

-- A run with no tools, which costs cents.
ALTER TABLE runs ADD COLUMN small INTEGER NOT NULL DEFAULT 0;

-- The cost of runs by the quarter of an hour in which they started: midnight falls on one in every time zone.
-- The scope is a project's id, or '' for all runs.
CREATE TABLE spending (
    scope   TEXT NOT NULL,
    quarter INTEGER NOT NULL,
    usd     REAL NOT NULL,
    PRIMARY KEY (scope, quarter)
) WITHOUT ROWID;

INSERT INTO spending
SELECT '', CAST(started_at / 900 AS INTEGER), sum(usd) FROM runs GROUP BY 2
UNION ALL
SELECT project_id, CAST(started_at / 900 AS INTEGER), sum(usd) FROM runs WHERE project_id IS NOT NULL GROUP BY 1, 2;

CREATE TRIGGER spending_follows_new_runs AFTER INSERT ON runs WHEN new.usd != 0
BEGIN
    INSERT INTO spending
    SELECT value, CAST(new.started_at / 900 AS INTEGER), new.usd
    FROM json_each(json_array('', new.project_id)) WHERE value IS NOT NULL
    ON CONFLICT DO UPDATE SET usd = usd + excluded.usd;
END;

CREATE TRIGGER spending_follows_costs AFTER UPDATE OF usd ON runs
BEGIN
    INSERT INTO spending
    SELECT value, CAST(new.started_at / 900 AS INTEGER), new.usd - old.usd
    FROM json_each(json_array('', new.project_id)) WHERE value IS NOT NULL
    ON CONFLICT DO UPDATE SET usd = usd + excluded.usd;
END;

-- A budget that the owner raised with a button. It holds while the setting stays as it was.
CREATE TABLE raises (
    budget  TEXT PRIMARY KEY,
    setting REAL NOT NULL,
    amount  REAL NOT NULL
);

CREATE TABLE warnings (name TEXT PRIMARY KEY) WITHOUT ROWID;

-- Closed tasks whose logs and transcripts have been pruned.
CREATE TABLE pruned_tasks (task_id TEXT PRIMARY KEY REFERENCES tasks) WITHOUT ROWID;

CREATE INDEX inbox_by_time ON inbox (received_at);
CREATE INDEX outbox_by_time ON outbox (created_at);
