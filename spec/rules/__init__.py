"""The rules as code: one judge per profile, each a fold over a history."""
