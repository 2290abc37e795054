from importlib import import_module

import pytest

from awareness.core import sql
from billing import quotas
from billing.models import Account, Plan


@pytest.fixture
def plans(clean, settings):
    """Billing is on, with the plans that ship. A test that commits will have flushed them."""
    settings.BILLING = True
    quotas._rate.cache_clear()
    if not Plan.objects.exists():
        sql.run(import_module("billing.migrations.0002_plans_and_stored_bytes").PLANS)
    for name in ("Pro", "Team"):
        Plan.objects.filter(name=name).update(stripe_price_id=f"price_{name.lower()}")


@pytest.fixture
def limit(plans, agent):
    def set_limits(**limits):
        Account.objects.update_or_create(workspace_id=agent.caller.workspace_id, defaults=limits)

    return set_limits
