-- Work whose agents were given production's output or the daily numbers may quote them, so only owners see it.
ALTER TABLE tasks ADD COLUMN owner_only INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reports ADD COLUMN owner_only INTEGER NOT NULL DEFAULT 0;
UPDATE reports SET owner_only = 1 WHERE focus = 'growth';

-- A question or a decision that outside text may have worded is evidence for agents, and no order.
ALTER TABLE reports ADD COLUMN source TEXT NOT NULL DEFAULT 'team';
ALTER TABLE decisions ADD COLUMN untrusted INTEGER NOT NULL DEFAULT 0;
