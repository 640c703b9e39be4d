-- What came from Telegram, and what is to be shown to people.

CREATE TABLE inbox (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    channel     TEXT NOT NULL,
    bot_id      INTEGER NOT NULL,
    update_id   INTEGER NOT NULL,
    raw         JSON TEXT, -- NULL once handled; the row stays, so that a repeat is recognised.
    received_at REAL NOT NULL,
    UNIQUE (bot_id, update_id)
);
CREATE INDEX inbox_unhandled ON inbox (channel, id) WHERE raw IS NOT NULL;

CREATE TABLE outbox (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    address       JSON TEXT NOT NULL,
    channel       TEXT NOT NULL,
    chat          INTEGER,
    kind          TEXT NOT NULL,
    args          JSON TEXT NOT NULL,
    slot          TEXT,
    task_id       TEXT,
    approval_id   INTEGER,
    ring          INTEGER NOT NULL,
    collapsed     INTEGER NOT NULL DEFAULT 0,
    revision      INTEGER NOT NULL DEFAULT 1,
    sent_revision INTEGER NOT NULL DEFAULT 0,
    doubts        INTEGER NOT NULL DEFAULT 0, -- Sends of its next piece that may or may not have arrived.
    ended         INTEGER NOT NULL DEFAULT 0, -- Shown elsewhere or undeliverable: no revision is sent.
    created_at    REAL NOT NULL
);
CREATE INDEX outbox_due ON outbox (channel, chat) WHERE revision > sent_revision AND NOT ended;
CREATE INDEX outbox_live ON outbox (slot) WHERE slot IS NOT NULL AND NOT collapsed;

-- The Telegram messages that carry a post.
CREATE TABLE deliveries (
    post_id    INTEGER NOT NULL REFERENCES outbox ON DELETE CASCADE,
    piece      TEXT NOT NULL,
    bot_id     INTEGER NOT NULL,
    chat       INTEGER NOT NULL,
    message_id INTEGER NOT NULL,
    content    TEXT NOT NULL,
    buttons    TEXT NOT NULL,
    PRIMARY KEY (post_id, piece)
);
CREATE INDEX deliveries_message ON deliveries (chat, message_id);
