-- The support desk: client bots, their conversations, and the tickets that tie clients to tasks.

CREATE TABLE desks (
    project_id TEXT PRIMARY KEY REFERENCES projects,
    settings   JSON TEXT NOT NULL
);

CREATE TABLE client_bots (
    id         INTEGER PRIMARY KEY, -- Telegram's id of the bot.
    project_id TEXT NOT NULL UNIQUE REFERENCES projects,
    username   TEXT NOT NULL,
    sealed     TEXT NOT NULL, -- The token, encrypted.
    trouble    JSON TEXT
);

-- Bots that were handed over in the chat and have no project yet.
CREATE TABLE bot_offers (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id  INTEGER NOT NULL,
    bot_id     INTEGER NOT NULL,
    sealed     TEXT,
    message_id INTEGER,
    project_id TEXT,
    username   TEXT
);

CREATE TABLE conversations (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id TEXT NOT NULL REFERENCES projects,
    bot_id     INTEGER, -- NULL when a person relays the client's words.
    chat       INTEGER,
    relay      JSON TEXT,
    name       TEXT NOT NULL,
    language   TEXT NOT NULL,
    standing   TEXT NOT NULL DEFAULT 'open',
    usd        REAL NOT NULL DEFAULT 0,
    warned_at  REAL NOT NULL DEFAULT 0,
    active_at  REAL NOT NULL,
    UNIQUE (project_id, bot_id, chat)
);
CREATE INDEX conversations_by_time ON conversations (active_at);

CREATE TABLE client_messages (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    project_id      TEXT NOT NULL,
    author          TEXT NOT NULL,
    text            TEXT NOT NULL,
    fate            TEXT NOT NULL,
    category        TEXT,
    reason          TEXT NOT NULL DEFAULT '',
    file_id         TEXT, -- A picture that is still to be fetched.
    picture         TEXT,
    picture_bytes   INTEGER NOT NULL DEFAULT 0,
    created_at      REAL NOT NULL
);
CREATE INDEX client_messages_by_conversation ON client_messages (conversation_id, id);
CREATE INDEX client_messages_by_project ON client_messages (project_id, created_at);
CREATE INDEX client_messages_pending ON client_messages (conversation_id) WHERE fate = 'pending';
CREATE INDEX client_messages_unfetched ON client_messages (id) WHERE file_id IS NOT NULL;
CREATE INDEX client_messages_pictures ON client_messages (created_at) WHERE picture IS NOT NULL;

CREATE TABLE tickets (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id      TEXT NOT NULL REFERENCES projects,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    task_id         TEXT NOT NULL REFERENCES tasks,
    title           TEXT NOT NULL,
    brief           TEXT NOT NULL,
    words           TEXT NOT NULL,
    pictures        JSON TEXT NOT NULL,
    stage           TEXT NOT NULL DEFAULT 'open',
    reopens         TEXT,
    earlier         JSON TEXT NOT NULL DEFAULT '[]',
    live            INTEGER NOT NULL DEFAULT 0,
    reply           TEXT NOT NULL DEFAULT '',
    doubt           JSON TEXT,
    usd             REAL NOT NULL DEFAULT 0,
    created_at      REAL NOT NULL,
    answered_at     REAL
);
CREATE INDEX tickets_by_task ON tickets (task_id);
CREATE INDEX tickets_by_conversation ON tickets (conversation_id);
CREATE INDEX tickets_by_stage ON tickets (stage, project_id);

CREATE INDEX outbox_support_cards ON outbox (created_at) WHERE kind IN ('conversation', 'ticket');
CREATE INDEX approvals_pending_by_slot ON approvals (slot) WHERE state = 'pending';
