-- Projects on their way in: a folder or a git URL being looked at, or an idea being turned into a repository.

CREATE TABLE onboardings (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL,
    address   JSON TEXT NOT NULL,
    task_id   TEXT UNIQUE REFERENCES tasks,
    stage     TEXT NOT NULL,
    draft     JSON TEXT NOT NULL,
    opened_at REAL NOT NULL
);
