-- The current format. Every key starts with the space. Times are microseconds since 1970.
-- Columns marked "sealed" go through the space's vault, which encrypts them when it has a key.

CREATE TABLE tactful (
    format INTEGER NOT NULL,
    commits BIGINT NOT NULL,
    unscrubbed BIGINT               -- the last commit whose deleted content may still be in the files
);

CREATE TABLE spaces (
    space INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    secrets {BYTES} NOT NULL,       -- what the vault is made from
    epoch BIGINT NOT NULL,          -- raising it drops every cache of the space, in every process
    embedder TEXT,
    embedder_source TEXT,           -- the hub name or folder of a local model
    dimension INTEGER,
    unfiled INTEGER NOT NULL DEFAULT 0 -- its transcripts from format 1 are still to be given their projects
);

CREATE TABLE accounts (
    space INTEGER NOT NULL,
    account TEXT NOT NULL,
    other TEXT NOT NULL,            -- confirmed to be the same person
    PRIMARY KEY (space, account, other)
) {CLUSTERED};

CREATE TABLE homes (
    space INTEGER NOT NULL,
    id BIGINT NOT NULL,
    room TEXT,
    access TEXT NOT NULL,
    members_known INTEGER NOT NULL, -- the host has given the complete list
    public INTEGER NOT NULL,
    clock BIGINT NOT NULL,
    version BIGINT NOT NULL,
    partial INTEGER NOT NULL DEFAULT 0, -- it has a list, though not a complete one
    latest BIGINT NOT NULL DEFAULT 0,   -- the time of its last write
    erasing TEXT,                       -- the accounts being erased, each with the stamp at which that began
    PRIMARY KEY (space, id)
) {CLUSTERED};
CREATE INDEX homes_public ON homes (space, id) WHERE public = 1;
CREATE INDEX homes_erasing ON homes (space, id) WHERE erasing IS NOT NULL;

CREATE TABLE room_names (
    space INTEGER NOT NULL,
    home BIGINT NOT NULL,
    name {BYTES} NOT NULL,          -- sealed
    PRIMARY KEY (space, home)
) {CLUSTERED};

-- Every account on a member list or in a label has a tie to that home, which is how a view finds its homes.
CREATE TABLE ties (
    space INTEGER NOT NULL,
    home BIGINT NOT NULL,
    person TEXT NOT NULL,
    listed TEXT NOT NULL,
    spoke BIGINT NOT NULL,
    has_left INTEGER NOT NULL,
    changed BIGINT NOT NULL,
    PRIMARY KEY (space, home, person)
) {CLUSTERED};
CREATE INDEX ties_person ON ties (space, person, home);

CREATE TABLE labels (
    space INTEGER NOT NULL,
    home BIGINT NOT NULL,
    id BIGINT NOT NULL,             -- a keyed hash of the body and the project, which therefore never change
    body TEXT NOT NULL,
    changed BIGINT NOT NULL,
    project {BYTES},                -- sealed, since it is often a path
    PRIMARY KEY (space, home, id)
) {CLUSTERED};

-- `stamp`, `changed`, `revised` and `answers` are readings of the home's clock, which gives order only.
CREATE TABLE memories (
    space INTEGER NOT NULL,
    id BIGINT NOT NULL,
    home BIGINT NOT NULL,
    label BIGINT NOT NULL,
    stamp BIGINT NOT NULL,          -- its place in commit order, which the audience rule judges
    changed BIGINT NOT NULL,        -- the last change of any kind: caches catch up from here
    revised BIGINT NOT NULL,        -- the last change that calls for learning from it again
    answers BIGINT,                 -- the stamp of the first turn that it answers
    standing INTEGER NOT NULL,      -- it has a key, or belongs in a profile
    version INTEGER NOT NULL,
    at BIGINT NOT NULL,
    written BIGINT NOT NULL,
    updated BIGINT,
    expires BIGINT,
    importance DOUBLE PRECISION NOT NULL,
    uses BIGINT NOT NULL,
    used BIGINT,
    archived INTEGER NOT NULL,
    digest BIGINT,                  -- a keyed hash, to find an identical note
    details {BYTES} NOT NULL,       -- sealed
    links {BYTES},                  -- sealed
    analysis {BYTES} NOT NULL,      -- sealed
    vector {BYTES},                 -- sealed; NULL until embedded, empty if it never may be
    text {BYTES} NOT NULL,          -- sealed
    thread BIGINT,                  -- a keyed hash of a turn's session; 0 if no turn; NULL from format 1
    backlog INTEGER NOT NULL        -- a sum: 1 if more vectors are to follow, 2 if its terms are from format 1
);
CREATE UNIQUE INDEX memories_id ON memories (space, id);
CREATE INDEX memories_changed ON memories (space, home, changed);
CREATE INDEX memories_standing ON memories (space, home, changed) WHERE standing = 1;
CREATE INDEX memories_digest ON memories (space, digest) WHERE digest IS NOT NULL;
CREATE INDEX memories_thread ON memories (space, home, thread, stamp);
CREATE INDEX memories_answers ON memories (space, home, answers, stamp, id) WHERE answers IS NOT NULL;
CREATE INDEX memories_expires ON memories (space, expires) WHERE expires IS NOT NULL;
CREATE INDEX memories_unembedded ON memories (space, home) WHERE vector IS NULL;
CREATE INDEX memories_backlog ON memories (space, backlog) WHERE backlog > 0;

CREATE TABLE tombstones (
    space INTEGER NOT NULL,
    home BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    id BIGINT NOT NULL,
    PRIMARY KEY (space, home, changed)
) {CLUSTERED};

CREATE TABLE sources (
    space INTEGER NOT NULL,
    source BIGINT NOT NULL,
    memory BIGINT NOT NULL,
    PRIMARY KEY (space, source, memory)
) {CLUSTERED};

CREATE TABLE revisions (
    space INTEGER NOT NULL,
    memory BIGINT NOT NULL,
    version INTEGER NOT NULL,
    body {BYTES} NOT NULL,          -- sealed
    PRIMARY KEY (space, memory, version)
);

-- The latest turn of each speaker and session, which the next turn's sensitivity depends on.
CREATE TABLE tails (
    space INTEGER NOT NULL,
    home BIGINT NOT NULL,
    thread BIGINT NOT NULL,         -- a keyed hash of the speaker and the session
    memory BIGINT NOT NULL,
    person TEXT NOT NULL,
    stamp BIGINT NOT NULL,
    sensitivity INTEGER NOT NULL,
    hushed INTEGER NOT NULL,
    answered INTEGER NOT NULL,
    since BIGINT NOT NULL,
    earlier INTEGER NOT NULL,
    PRIMARY KEY (space, home, thread)
) {CLUSTERED};

-- The platform's id of each turn that came with one. A row outlives its memory, so no replay brings that back.
CREATE TABLE message_ids (
    space INTEGER NOT NULL,
    id BIGINT NOT NULL,             -- a keyed hash of the home and the platform's id
    memory BIGINT NOT NULL,         -- 0 marks a message as deleted
    sender BIGINT NOT NULL,         -- this and the next are keyed hashes
    thread BIGINT NOT NULL,
    size INTEGER NOT NULL,          -- the length of its first wording
    PRIMARY KEY (space, id, memory)
) {CLUSTERED};

CREATE TABLE requests (
    space INTEGER NOT NULL,
    person BIGINT NOT NULL,         -- this and the next two are keyed hashes
    id BIGINT NOT NULL,
    content BIGINT,                 -- NULL once the person is erased
    receipt TEXT NOT NULL,
    PRIMARY KEY (space, person, id)
);

CREATE TABLE audit (
    space INTEGER NOT NULL,
    at BIGINT NOT NULL,
    id BIGINT NOT NULL,
    action TEXT NOT NULL,
    person TEXT,
    room TEXT,
    ids {BYTES} NOT NULL,
    detail TEXT,
    actor TEXT,
    token TEXT,
    PRIMARY KEY (space, at, id)
);
CREATE INDEX audit_accounts ON audit (space, detail) WHERE action = 'account';
