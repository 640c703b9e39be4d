-- Files, edits and late parts in the conversation with Intake; questions about code; a topic for each project.

ALTER TABLE messages ADD COLUMN origin INTEGER; -- Its id in the chat it came from.
ALTER TABLE messages ADD COLUMN album TEXT;
ALTER TABLE messages ADD COLUMN heard TEXT NOT NULL DEFAULT '';
ALTER TABLE messages ADD COLUMN unread JSON TEXT;
ALTER TABLE messages ADD COLUMN fate TEXT;
ALTER TABLE messages ADD COLUMN tasks JSON TEXT NOT NULL DEFAULT '[]';
ALTER TABLE messages ADD COLUMN reassured INTEGER NOT NULL DEFAULT 0;
CREATE INDEX messages_by_origin ON messages (origin) WHERE origin IS NOT NULL;

CREATE TABLE code_questions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id  TEXT NOT NULL REFERENCES projects,
    person_id   INTEGER NOT NULL,
    address     JSON TEXT NOT NULL,
    text        TEXT NOT NULL,
    material    TEXT NOT NULL,
    attachments JSON TEXT NOT NULL,
    reassured   INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE topics (
    project_id TEXT PRIMARY KEY REFERENCES projects,
    bot_id     INTEGER NOT NULL,
    chat       INTEGER NOT NULL,
    thread     INTEGER NOT NULL
);
