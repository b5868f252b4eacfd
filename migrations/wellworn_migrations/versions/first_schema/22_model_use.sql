-- Numbers only. A day is a day in UTC.
CREATE TABLE model_use (
    org_id uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    day date NOT NULL,
    job text NOT NULL,
    calls bigint NOT NULL DEFAULT 0,
    input_tokens bigint NOT NULL DEFAULT 0,
    output_tokens bigint NOT NULL DEFAULT 0,
    failures bigint NOT NULL DEFAULT 0,
    cut_prompts bigint NOT NULL DEFAULT 0,
    rejected bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (org_id, day, job)
);
CALL guard_by_org('model_use');
