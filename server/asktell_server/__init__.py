"""The asktell server.

A request passes `calls` (bytes and statuses), `servicer` (translation), `catalog` (which session)
and `session` (waiting and durability) to reach the `ledger`, which decides what happens and records
it as `events`. The `advisor` feeds the solver from those, and the `store` keeps them.
"""
