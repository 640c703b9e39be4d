-- Searching tasks and transcripts, and adding up costs.

-- The stems (storage/fulltext.py) of a passage, under the id of the event that brought it.
CREATE VIRTUAL TABLE task_index USING fts5 (title, body, task_id UNINDEXED, tokenize = 'ascii');
CREATE VIRTUAL TABLE transcript_index USING fts5 (title, body, task_id UNINDEXED, tokenize = 'ascii');

CREATE TRIGGER transcripts_leave_with_their_events AFTER DELETE ON events WHEN old.run_id IS NOT NULL
BEGIN
    DELETE FROM transcript_index WHERE rowid = old.id;
END;

CREATE INDEX runs_for_costs ON runs (started_at, project_id, role, model, usd, input_tokens, output_tokens, cached_tokens);
