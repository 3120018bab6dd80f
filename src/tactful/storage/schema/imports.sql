-- Every message and note that an import has met. A row outlives its memory, so nothing forgotten comes back.
CREATE TABLE imported (
    space INTEGER NOT NULL,
    id BIGINT NOT NULL,             -- a keyed hash of its key, and of the person or room that received it
    memory BIGINT,
    connection BIGINT,              -- the connected source that last held it
    notebook BIGINT,                -- a keyed hash of the file of notes that holds it
    state INTEGER NOT NULL,         -- see imports.State
    run BIGINT,                     -- the import that stored it; NULL for a sync, and from format 1
    PRIMARY KEY (space, id)
) {CLUSTERED};
CREATE INDEX imported_connection ON imported (space, connection) WHERE connection IS NOT NULL;
CREATE INDEX imported_notebook ON imported (space, notebook) WHERE notebook IS NOT NULL;
CREATE INDEX imported_run ON imported (space, run, memory) WHERE run IS NOT NULL;

-- Each import that stored something.
CREATE TABLE import_runs (
    space INTEGER NOT NULL,
    id BIGINT NOT NULL,
    person TEXT NOT NULL,
    started BIGINT NOT NULL,
    body {BYTES} NOT NULL,          -- sealed
    PRIMARY KEY (space, id)
);

CREATE TABLE connections (
    space INTEGER NOT NULL,
    id BIGINT NOT NULL,             -- a keyed hash of the person and the path
    person TEXT NOT NULL,
    body {BYTES},                   -- sealed; NULL once disconnected
    synced BIGINT,
    PRIMARY KEY (space, id)
);

-- The files of a connected source that need not be read again.
CREATE TABLE fingerprints (
    space INTEGER NOT NULL,
    connection BIGINT NOT NULL,
    id BIGINT NOT NULL,             -- a keyed hash of the file's path, size and time
    PRIMARY KEY (space, connection, id)
) {CLUSTERED};

-- Which speakers in imported chats are which person, so an erasure keeps their words out of later imports.
CREATE TABLE speakers (
    space INTEGER NOT NULL,
    id BIGINT NOT NULL,             -- a keyed hash of a speaker's id or, if they have none, a message's key
    person BIGINT NOT NULL,         -- a keyed hash
    erased BIGINT,
    PRIMARY KEY (space, id, person)
) {CLUSTERED};
CREATE INDEX speakers_person ON speakers (space, person);
