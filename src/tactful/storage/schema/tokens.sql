-- Apps' tokens. The secret itself is never stored.
CREATE TABLE tokens (
    space INTEGER NOT NULL,
    id TEXT NOT NULL,
    digest {BYTES} NOT NULL,        -- SHA-256 of the secret, which is too random to need a slow hash
    person TEXT NOT NULL,
    name TEXT,
    limits TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT,
    revoked BIGINT,
    PRIMARY KEY (space, id)
) {CLUSTERED};
CREATE UNIQUE INDEX tokens_digest ON tokens (space, digest);
