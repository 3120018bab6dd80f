-- Nothing here needs to be kept: from empty tables, learning catches up without repeating itself.

-- A job is pending while its home's clock is past its progress, so a write enqueues nothing.
CREATE TABLE jobs (
    space INTEGER NOT NULL,
    task TEXT NOT NULL,
    home BIGINT NOT NULL,
    progress BIGINT NOT NULL,
    era BIGINT NOT NULL,            -- for a task that time alone makes due, the period it last ran in
    attempts INTEGER NOT NULL,      -- failures in a row
    due BIGINT NOT NULL,            -- when the lease or the back-off ends
    worker BIGINT,                  -- who holds the lease
    error TEXT,
    PRIMARY KEY (space, task, home)
) {CLUSTERED};

-- The learned facts in which someone names another account of theirs.
CREATE TABLE handles (
    space INTEGER NOT NULL,
    memory BIGINT NOT NULL,
    PRIMARY KEY (space, memory)
) {CLUSTERED};

CREATE TABLE link_codes (
    space INTEGER NOT NULL,
    account TEXT NOT NULL,
    code TEXT NOT NULL,             -- a hash
    expires BIGINT NOT NULL,
    PRIMARY KEY (space, account)
) {CLUSTERED};

CREATE INDEX memories_linked ON memories (space, id) WHERE links IS NOT NULL;
