-- What came from Telegram, and what is to be shown to people.

CREATE TABLE outbox (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    address       JSON TEXT NOT NULL,
    channel       TEXT NOT NULL,
    kind          TEXT NOT NULL,
    args          JSON TEXT NOT NULL,
    slot          TEXT,
    task_id       TEXT,
    approval_id   INTEGER,
    ring          INTEGER NOT NULL,
    collapsed     INTEGER NOT NULL DEFAULT 0,
    revision      INTEGER NOT NULL DEFAULT 1,
    sent_revision INTEGER NOT NULL DEFAULT 0,
    created_at    REAL NOT NULL
);
CREATE INDEX outbox_due ON outbox (channel, id) WHERE revision > sent_revision;
CREATE INDEX outbox_live ON outbox (slot) WHERE slot IS NOT NULL AND NOT collapsed;
