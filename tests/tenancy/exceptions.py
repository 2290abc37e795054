"""Where the product may reach across workspaces. A new line here deserves a second reader."""

# The files that may use `across_tenants` or `ACROSS_TENANTS`, and what for.
ACROSS_TENANTS_IN = {
    "awareness/accounts/authentication.py": "A key says which workspace is meant.",
    "awareness/accounts/jobs.py": "Expired invitations are swept.",
    "awareness/accounts/members.py": "A person's memberships, and an invitation by its link.",
    "awareness/accounts/oauth/grants.py": "A code or a token says which workspace is meant.",
    "awareness/archive/uploads/queue.py": "The worker looks for uploads to import or to drop.",
    "awareness/cli/operator.py": "The operator reindexes and redacts every memory.",
    "awareness/console/admin.py": "Staff list workspaces, and revoke the keys of several.",
    "awareness/core/idempotency.py": "Old records are swept.",
    "awareness/core/reencryption.py": "The operator changes the key of every stored secret.",
    "awareness/workflows/local.py": "The install's first owner is found.",
    "awareness/workflows/usage.py": "Busy workspaces are found, to warn their owners.",
    "billing/metering.py": "Counts are added up.",
    "billing/subscriptions.py": "Stripe names a customer, and not a workspace.",
    "memories/catalog.py": "A person in several workspaces opens a memory by its id.",
    "memories/embedding/queue.py": "The worker looks for passages to embed.",
    "memories/embedding/refusals.py": "The operator sees which passages were refused.",
    "memories/events/injections.py": "Old records of injections are swept.",
    "memories/events/purging.py": "The worker looks for deletions to finish.",
    "memories/knowledge/upkeep.py": "The worker looks for cards to score and memories to tend.",
    "memories/search/index/hnsw.py": "The worker looks for memories that need an index.",
    "memories/search/index/packing.py": "The worker looks for passages to pack.",
    "memories/webhooks/retention.py": "Old deliveries and replaced secrets are swept.",
    "memories/webhooks/turns.py": "The worker looks for webhooks that have a delivery due.",
    "squads/board/rows.py": "One query watches every board that a client waits on.",
    "squads/board/vectors.py": "The worker looks for tasks to embed.",
    "squads/jobs.py": "The worker looks for leases that have run out.",
    "squads/schedules/firing.py": "The worker looks for schedules that are due.",
}

# A restore loads the whole database, with statements that pg_dump wrote.
RESTORE = "awareness/runtime/dumps.py"
