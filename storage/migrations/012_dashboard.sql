-- Who may use the dashboard and the REST API, and what their reads need to be quick.

CREATE TABLE keys (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    digest     TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,
    person_id  INTEGER NOT NULL,
    name       TEXT NOT NULL,
    created_at REAL NOT NULL,
    expires_at REAL
);

-- So that inviting someone again does not bring their old tokens back.
CREATE TRIGGER keys_leave_with_their_person AFTER DELETE ON people
BEGIN
    DELETE FROM keys WHERE person_id = old.id;
END;

-- The dashboard draws its posts each time it is read, so none is ever due to be sent.
CREATE TRIGGER web_posts_are_not_sent AFTER INSERT ON outbox WHEN new.channel = 'web'
BEGIN
    UPDATE outbox SET ended = 1 WHERE id = new.id;
END;

CREATE INDEX outbox_on_the_web ON outbox (chat, id) WHERE channel = 'web';
CREATE INDEX events_of_rework ON events (task_id, json_extract(data, '$.why')) WHERE kind = 'step.reopened';
CREATE INDEX checks_by_time ON checks (created_at);
